# For an Ascend310B4. The bit rate is in kbit/s, and is given in bit/s.
import acl

NV12, TO_DEVICE, TO_HOST = 1, 1, 2

acl.init()
acl.rt.set_device(0)
context, _ = acl.rt.create_context(0)
alive = [True]


def pump(_):
    acl.rt.set_context(context)
    while alive[0]:
        acl.rt.process_report(100)



def encoded(picture, packet, _):
    pass


thread, _ = acl.util.start_thread(pump, [])
encoder = acl.media.venc_create_channel_desc()
acl.media.venc_set_channel_desc_thread_id(encoder, thread)
acl.media.venc_set_channel_desc_callback(encoder, encoded)
acl.media.venc_set_channel_desc_entype(encoder, 1)
acl.media.venc_set_channel_desc_pic_format(encoder, NV12)
acl.media.venc_set_channel_desc_pic_width(encoder, 1280)
acl.media.venc_set_channel_desc_pic_height(encoder, 720)
acl.media.venc_set_channel_desc_key_frame_interval(encoder, 25)
acl.media.venc_set_channel_desc_max_bit_rate(encoder, 4000000)
ret = acl.media.venc_create_channel(encoder)  #~ error venc-setting
print("create:", ret)
if ret == 0:
    acl.media.venc_destroy_channel(encoder)
acl.media.venc_destroy_channel_desc(encoder)
alive[0] = False
acl.util.stop_thread(thread)
acl.rt.destroy_context(context)
acl.rt.reset_device(0)
acl.finalize()
