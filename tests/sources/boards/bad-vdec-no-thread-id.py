# The decoder is never told which thread serves its callbacks, so none runs.
import queue
import acl

NV12, TO_DEVICE, TO_HOST = 1, 1, 2

acl.init()
acl.rt.set_device(0)
context, _ = acl.rt.create_context(0)
frames = queue.Queue()
alive = [True]


def pump(_):
    acl.rt.set_context(context)
    while alive[0]:
        acl.rt.process_report(100)



def decoded(packet, picture, _):
    print(acl.media.dvpp_get_pic_desc_ret_code(picture))
    acl.media.dvpp_destroy_stream_desc(packet)
    acl.media.dvpp_destroy_pic_desc(picture)
    frames.put(True)


thread, _ = acl.util.start_thread(pump, [])
decoder = acl.media.vdec_create_channel_desc()
acl.media.vdec_set_channel_desc_channel_id(decoder, 0)
acl.media.vdec_set_channel_desc_callback(decoder, decoded)
acl.media.vdec_set_channel_desc_entype(decoder, 1)
acl.media.vdec_set_channel_desc_out_pic_format(decoder, NV12)
assert acl.media.vdec_create_channel(decoder) == 0  #~ error video-no-report-thread
source, _ = acl.media.dvpp_malloc(4096)
packet = acl.media.dvpp_create_stream_desc()
acl.media.dvpp_set_stream_desc_data(packet, source)
acl.media.dvpp_set_stream_desc_size(packet, 4096)
target, _ = acl.media.dvpp_malloc(640 * 480 * 3 // 2)
picture = acl.media.dvpp_create_pic_desc()
acl.media.dvpp_set_pic_desc_data(picture, target)
acl.media.dvpp_set_pic_desc_size(picture, 640 * 480 * 3 // 2)
acl.media.dvpp_set_pic_desc_format(picture, NV12)
acl.media.vdec_send_frame(decoder, packet, picture, 0, None)
frames.get(timeout=3)
acl.media.vdec_destroy_channel(decoder)
acl.media.vdec_destroy_channel_desc(decoder)
alive[0] = False
acl.util.stop_thread(thread)
acl.media.dvpp_free(source)
acl.media.dvpp_free(target)
acl.rt.destroy_context(context)
acl.rt.reset_device(0)
acl.finalize()
