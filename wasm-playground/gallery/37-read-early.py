# Inference | An asynchronous run is read too early | output-read-early
# execute_async only queues the run, and a blocking copy does not wait for it.
import acl

DEVICE_TO_HOST = 2
SCORE_BYTES = 4000


def classify(inputs, result):
    model, ret = acl.mdl.load_from_file("classifier.om")
    stream, ret = acl.rt.create_stream()
    scores, ret = acl.rt.malloc(SCORE_BYTES, 0)
    buffer = acl.create_data_buffer(scores, SCORE_BYTES)
    outputs = acl.mdl.create_dataset()
    acl.mdl.add_dataset_buffer(outputs, buffer)

    acl.mdl.execute_async(model, inputs, outputs, stream)
    acl.rt.synchronize_stream(stream)  #+
    acl.rt.memcpy(result, SCORE_BYTES, scores, SCORE_BYTES, DEVICE_TO_HOST)

    acl.rt.destroy_stream(stream)
    acl.mdl.destroy_dataset(outputs)
    acl.destroy_data_buffer(buffer)
    acl.rt.free(scores)
    acl.mdl.unload(model)
