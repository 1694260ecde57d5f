"""Encodes and decodes three grey frames, with callbacks in Python."""

from __future__ import annotations

import acl
from acl import media

SIDE = 128
BYTES = SIDE * SIDE * 3 // 2
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
NV12, H264 = 1, 1
ENCODER_CALLBACK, ENCODER_WIDTH = 1, 4

packets: list[tuple[str, bytes]] = []


def check(*results: int) -> None:
    assert not any(results), acl.get_recent_err_msg()


def upload(data: bytes) -> int:
    memory, result = media.dvpp_malloc(len(data))
    source = acl.util.bytes_to_ptr(data)
    check(result, acl.rt.memcpy(memory, len(data), source, len(data), HOST_TO_DEVICE))
    return memory


def download(memory: int, size: int) -> bytes:
    data = bytes(size)
    check(acl.rt.memcpy(acl.util.bytes_to_ptr(data), size, memory, size, DEVICE_TO_HOST))
    return data


def picture(grey: int) -> int:
    desc = media.dvpp_create_pic_desc()
    fields = {"data": upload(bytes([grey]) * BYTES), "size": BYTES, "format": NV12}
    fields.update(dict.fromkeys(["width", "height", "width_stride", "height_stride"], SIDE))
    check(*(getattr(media, f"dvpp_set_pic_desc_{name}")(desc, it) for name, it in fields.items()))
    return desc


def release(desc: int) -> None:
    check(media.dvpp_free(media.dvpp_get_pic_desc_data(desc)), media.dvpp_destroy_pic_desc(desc))


def on_encoded(frame: int, packet: int, name: str) -> None:
    data, size = media.dvpp_get_stream_desc_data(packet), media.dvpp_get_stream_desc_size(packet)
    packets.append((name, download(data, size)))
    release(frame)


def on_decoded(packet: int, frame: int, name: str) -> None:
    print(name, round(download(media.dvpp_get_pic_desc_data(frame), 2)[0], -1))
    release(frame)
    check(media.dvpp_free(media.dvpp_get_stream_desc_data(packet)))
    check(media.dvpp_destroy_stream_desc(packet))


def serve(context: int) -> None:
    check(acl.rt.set_context(context))
    while True:
        acl.rt.process_report(20)


def encode(thread: int) -> None:
    channel, config = media.venc_create_channel_desc(), media.venc_create_frame_config()
    check(
        media.venc_set_channel_desc_thread_id(channel, thread),
        media.venc_set_channel_desc_param(channel, ENCODER_CALLBACK, on_encoded),
        media.venc_set_channel_desc_entype(channel, H264),
        media.venc_set_channel_desc_param(channel, ENCODER_WIDTH, SIDE),
        media.venc_set_channel_desc_pic_height(channel, SIDE),
        media.venc_create_channel(channel),
    )
    for name, grey in ("dark", 100), ("middle", 120), ("bright", 140):
        check(media.venc_send_frame(channel, picture(grey), 0, config, name))
    check(media.venc_destroy_channel(channel), media.venc_destroy_channel_desc(channel))
    check(media.venc_destroy_frame_config(config))


def decode(thread: int) -> None:
    channel = media.vdec_create_channel_desc()
    check(
        media.vdec_set_channel_desc_thread_id(channel, thread),
        media.vdec_set_channel_desc_callback(channel, on_decoded),
        media.vdec_set_channel_desc_entype(channel, H264),
        media.vdec_create_channel(channel),
    )
    for name, data in packets:
        packet = media.dvpp_create_stream_desc()
        check(media.dvpp_set_stream_desc_data(packet, upload(data)))
        check(media.dvpp_set_stream_desc_size(packet, len(data)))
        check(media.vdec_send_frame(channel, packet, picture(0), 0, name))
    check(media.vdec_destroy_channel(channel), media.vdec_destroy_channel_desc(channel))


check(acl.init(), acl.rt.set_device(0))
for step in encode, decode:
    server, _ = acl.util.start_thread(serve, acl.rt.get_context()[0])
    step(server)
    check(acl.util.stop_thread(server))
check(acl.rt.reset_device(0), acl.finalize())
