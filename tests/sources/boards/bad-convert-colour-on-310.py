# For --soc Ascend310, which has no colour conversion call. A resize changes the format there.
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
packed, packed_memory = picture(640, 480, 7, 1280, 1280 * 480)
planar, planar_memory = picture(640, 480)
config = acl.media.dvpp_create_resize_config()
ret = acl.media.dvpp_vpc_convert_color_async(channel, packed, planar, stream)  #~ error 200006 product-unsupported
print(ret, acl.rt.synchronize_stream(stream))
acl.media.dvpp_destroy_resize_config(config)
for desc, memory in ((packed, packed_memory), (planar, planar_memory)):
    acl.media.dvpp_destroy_pic_desc(desc)
    acl.media.dvpp_free(memory)
acl.media.dvpp_destroy_channel(channel)
acl.media.dvpp_destroy_channel_desc(channel)
acl.rt.destroy_stream(stream)
acl.rt.destroy_context(context)
acl.rt.reset_device(0)
acl.finalize()
