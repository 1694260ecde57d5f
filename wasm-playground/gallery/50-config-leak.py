# Profiling | A configuration is reused, and never destroyed | prof-config-leak
# One configuration may serve many collections, and then needs destroy_config.
import acl

TASK_TIME, AICORE_METRICS = 0x2, 0x4
PIPE_UTILIZATION = 1

acl.init()
acl.rt.set_device(0)
acl.prof.init("./profile")
config = acl.prof.create_config([0], PIPE_UTILIZATION, 0, TASK_TIME | AICORE_METRICS)
for epoch in range(2):
    acl.prof.start(config)
    acl.rt.synchronize_device()
    acl.prof.stop(config)
acl.prof.destroy_config(config)  #+
acl.prof.finalize()
acl.rt.reset_device(0)
acl.finalize()
