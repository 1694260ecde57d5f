# Inference | The model is never unloaded | model-leak
# A model and its description each need a release of their own.
import acl

acl.init()
acl.rt.set_device(0)
model, ret = acl.mdl.load_from_file("classifier.om")
description = acl.mdl.create_desc()
acl.mdl.get_desc(description, model)
print(acl.mdl.get_num_inputs(description), "inputs")

acl.mdl.unload(model)  #+
acl.mdl.destroy_desc(description)  #+
acl.rt.reset_device(0)
acl.finalize()
