# Only a server that is out of sight calls the route.
import acl
from flask import Flask
app = Flask(__name__)
acl.init()
acl.rt.set_device(0)
a, _ = acl.rt.create_stream()
b, _ = acl.rt.create_stream()
d, _ = acl.rt.malloc(64, 0)
@app.route("/infer")
def infer():
    acl.rt.memset_async(d, 64, 0, 64, a)
    acl.rt.memset_async(d, 64, 1, 64, b)  #~ error race-streams
app.run()
acl.rt.synchronize_device()
acl.rt.free(d)
acl.rt.destroy_stream(a)
acl.rt.destroy_stream(b)
acl.rt.reset_device(0)
acl.finalize()
