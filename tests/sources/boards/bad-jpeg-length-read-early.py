# The encoder writes the file's length when its task ends. Read before the wait, it is still the buffer's size.
import numpy as np
import acl

NV12, TO_DEVICE, TO_HOST = 1, 1, 2

acl.init()
acl.rt.set_device(0)
context, _ = acl.rt.create_context(0)


def picture(width, height, pixel_format=NV12, row=None, size=None):
    row = row or width
    size = size or row * height * 3 // 2
    memory, _ = acl.media.dvpp_malloc(size)
    desc = acl.media.dvpp_create_pic_desc()
    acl.media.dvpp_set_pic_desc_data(desc, memory)
    acl.media.dvpp_set_pic_desc_size(desc, size)
    acl.media.dvpp_set_pic_desc_format(desc, pixel_format)
    acl.media.dvpp_set_pic_desc_width(desc, width)
    acl.media.dvpp_set_pic_desc_height(desc, height)
    acl.media.dvpp_set_pic_desc_width_stride(desc, row)
    acl.media.dvpp_set_pic_desc_height_stride(desc, height)
    return desc, memory


stream, _ = acl.rt.create_stream()
channel = acl.media.dvpp_create_channel_desc()
acl.media.dvpp_create_channel(channel)
frame, frame_memory = picture(640, 480)
config = acl.media.dvpp_create_jpege_config()
acl.media.dvpp_set_jpege_config_level(config, 80)
room, _ = acl.media.dvpp_jpeg_predict_enc_size(frame, config)
encoded, _ = acl.media.dvpp_malloc(room)
length = np.array([room], dtype=np.int32)
acl.media.dvpp_jpeg_encode_async(channel, frame, encoded, acl.util.numpy_to_ptr(length), config, stream)
used = int(length[0])  #~ error race-host
acl.rt.synchronize_stream(stream)
print(used, "of", room)
acl.media.dvpp_free(encoded)
acl.media.dvpp_destroy_jpege_config(config)
acl.media.dvpp_destroy_pic_desc(frame)
acl.media.dvpp_free(frame_memory)
acl.media.dvpp_destroy_channel(channel)
acl.media.dvpp_destroy_channel_desc(channel)
acl.rt.destroy_stream(stream)
acl.rt.destroy_context(context)
acl.rt.reset_device(0)
acl.finalize()
