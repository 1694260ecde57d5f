from __future__ import annotations

from typing import Iterator

import numpy as np
import pytest

import acl
from acl import media

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
NV12 = 1


@pytest.fixture
def channel() -> Iterator[int]:
    desc = media.dvpp_create_channel_desc()
    assert media.dvpp_create_channel(desc) == 0
    yield desc
    assert (media.dvpp_destroy_channel(desc), media.dvpp_destroy_channel_desc(desc)) == (0, 0)


def describe(desc: int, width: int, height: int) -> int:
    """Gives the description memory for a picture with no padding."""
    size = width * height * 3 // 2
    data, result = media.dvpp_malloc(size)
    assert result == 0
    fields = {"data": data, "size": size, "format": NV12, "width": width, "height": height}
    for name, value in {**fields, "width_stride": width, "height_stride": height}.items():
        assert getattr(media, f"dvpp_set_pic_desc_{name}")(desc, value) == 0
    return desc


def halves(desc: int) -> int:
    """Makes a 128x64 picture dark on the left and bright on the right."""
    pixels = np.full((96, 128), 128, np.uint8)
    pixels[:64, :64], pixels[:64, 64:] = 40, 200
    data, source = (
        media.dvpp_get_pic_desc_data(describe(desc, 128, 64)),
        acl.util.numpy_to_ptr(pixels),
    )
    assert acl.rt.memcpy(data, pixels.size, source, pixels.size, HOST_TO_DEVICE) == 0
    return desc


def download(data: int, size: int) -> bytes:
    result = bytes(size)
    assert acl.rt.memcpy(acl.util.bytes_to_ptr(result), size, data, size, DEVICE_TO_HOST) == 0
    return result


def top_corners(desc: int) -> list[int]:
    row = download(media.dvpp_get_pic_desc_data(desc), media.dvpp_get_pic_desc_width(desc))
    return [row[0], row[-1]]


def free(*descs: int) -> None:
    assert [media.dvpp_free(media.dvpp_get_pic_desc_data(it)) for it in descs] == [0] * len(descs)


def test_a_picture_is_encoded_decoded_and_resized(channel: int, stream: int) -> None:
    source = halves(media.dvpp_create_pic_desc())
    jpege, resize = media.dvpp_create_jpege_config(), media.dvpp_create_resize_config()
    assert media.dvpp_set_jpege_config_level(jpege, 95) == 0
    room, _ = media.dvpp_jpeg_predict_enc_size(source, jpege)
    (file, _), size = media.dvpp_malloc(room), np.array([room], np.int32)
    size_ptr = acl.util.numpy_to_ptr(size)
    assert media.dvpp_jpeg_encode_async(channel, source, file, size_ptr, jpege, stream) == 0
    assert acl.rt.synchronize_stream(stream) == 0

    jpeg = download(file, size[0])
    header = (acl.util.bytes_to_ptr(jpeg), len(jpeg))
    assert media.dvpp_jpeg_get_image_info(*header) == (128, 64, 3, 0)
    assert media.dvpp_jpeg_predict_dec_size(*header, NV12) == (128 * 96, 0)

    decoded = describe(media.dvpp_create_pic_desc(), 128, 64)
    small = describe(media.dvpp_create_pic_desc(), 64, 32)
    assert media.dvpp_jpeg_decode_async(channel, file, len(jpeg), decoded, stream) == 0
    assert media.dvpp_vpc_resize_async(channel, decoded, small, resize, stream) == 0
    assert acl.rt.synchronize_stream(stream) == 0
    assert top_corners(small) == pytest.approx([40, 200], abs=2)

    free(source, decoded, small)
    assert [media.dvpp_destroy_pic_desc(it) for it in (source, decoded, small)] == [0] * 3
    assert (media.dvpp_free(file), media.dvpp_destroy_jpege_config(jpege)) == (0, 0)
    assert media.dvpp_destroy_resize_config(resize) == 0


def test_a_batch_takes_its_areas_as_lists(channel: int, stream: int) -> None:
    inputs, outputs = media.dvpp_create_batch_pic_desc(1), media.dvpp_create_batch_pic_desc(2)
    source = halves(media.dvpp_get_pic_desc(inputs, 0))
    crops = [describe(media.dvpp_get_pic_desc(outputs, index), 64, 32) for index in (0, 1)]
    areas = [media.dvpp_create_roi_config(left, left + 63, 0, 31) for left in (0, 64)]
    with pytest.raises(ValueError, match="ask for 3 areas"):
        media.dvpp_vpc_batch_crop_async(channel, inputs, [3], outputs, areas, stream)
    assert media.dvpp_vpc_batch_crop_async(channel, inputs, [2], outputs, areas, stream)[1] == 0
    assert acl.rt.synchronize_stream(stream) == 0
    assert [top_corners(crop) for crop in crops] == [[40, 40], [200, 200]]

    free(source, *crops)
    assert [media.dvpp_destroy_roi_config(area) for area in areas] == [0, 0]
    assert [media.dvpp_destroy_batch_pic_desc(it) for it in (inputs, outputs)] == [0, 0]


def test_a_histogram_is_read_through_its_address(channel: int, stream: int) -> None:
    picture, histogram = halves(media.dvpp_create_pic_desc()), media.dvpp_create_hist()
    assert media.dvpp_vpc_calc_hist_async(channel, picture, histogram, 0, stream) == 0
    assert acl.rt.synchronize_stream(stream) == 0
    address, length, result = media.dvpp_get_hist_data(histogram, 0)
    counts = np.frombuffer(acl.util.ptr_to_bytes(address, 4 * length), np.uint32)
    assert (result, length, counts[40], counts[200]) == (0, 256, 4096, 4096)
    assert media.dvpp_free(media.dvpp_get_pic_desc_data(picture)) == 0
    assert (media.dvpp_destroy_hist(histogram), media.dvpp_destroy_pic_desc(picture)) == (0, 0)


def test_a_border_keeps_its_colour() -> None:
    border = media.dvpp_create_border_config()
    assert media.dvpp_set_border_config_value(border, 1, 114.5) == 0
    assert media.dvpp_get_border_config_value(border, 1) == 114.5
    assert media.dvpp_destroy_border_config(border) == 0
