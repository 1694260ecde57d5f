# Profiling | A model is subscribed twice | sub-repeat
# Subscribe once, before the runs, and unsubscribe after the last.
import os

import acl


def time_operators(batches, outputs):
    model, ret = acl.mdl.load_from_file("classifier.om")
    reader, writer = os.pipe()
    config = acl.prof.create_subscribe_config(1, 0xFF, writer)
    acl.prof.model_subscribe(model, config)  #+
    for index in range(2):
        acl.prof.model_subscribe(model, config)  #-
        acl.mdl.execute(model, batches[index], outputs)
    acl.prof.model_unsubscribe(model)
    acl.prof.destroy_subscribe_config(config)
    acl.mdl.unload(model)
    return reader
