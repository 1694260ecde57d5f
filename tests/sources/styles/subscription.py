# A fragment that subscribes one model twice.
import os

import acl

reader, writer = os.pipe()
config = acl.prof.create_subscribe_config(1, 0, writer)
model_id, ret = acl.mdl.load_from_file("resnet.om")
ret = acl.prof.model_subscribe(model_id, config)
ret = acl.prof.model_subscribe(model_id, config)  #~ error 148046 sub-repeat
ret = acl.prof.model_unsubscribe(model_id)
......
ret = acl.prof.model_subscribe(other_model, config)
ret = acl.prof.model_subscribe(other_model, config)  #~ error 148046 sub-repeat
ret = acl.prof.model_un_subscribe(other_model)
ret = acl.prof.destroy_subscribe_config(config)
