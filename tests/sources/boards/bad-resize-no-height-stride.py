# For an Ascend310B4. The height stride is never set, so it is 0.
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
    return desc, memory


stream, _ = acl.rt.create_stream()
channel = acl.media.dvpp_create_channel_desc()
acl.media.dvpp_create_channel(channel)
large, large_memory = picture(1280, 720)
small, small_memory = picture(640, 360)
config = acl.media.dvpp_create_resize_config()
ret = acl.media.dvpp_vpc_resize_async(channel, large, small, config, stream)  #~ error vpc-stride
print(ret, acl.rt.synchronize_stream(stream))
acl.media.dvpp_destroy_resize_config(config)
for desc, memory in ((large, large_memory), (small, small_memory)):
    acl.media.dvpp_destroy_pic_desc(desc)
    acl.media.dvpp_free(memory)
acl.media.dvpp_destroy_channel(channel)
acl.media.dvpp_destroy_channel_desc(channel)
acl.rt.destroy_stream(stream)
acl.rt.destroy_context(context)
acl.rt.reset_device(0)
acl.finalize()
