from __future__ import annotations

import pathlib

import acl


def test_a_model_from_memory_describes_itself() -> None:
    image = pathlib.Path("batched.om").read_bytes()
    model, result = acl.mdl.load_from_mem(acl.util.bytes_to_ptr(image), len(image))
    desc = acl.mdl.create_desc()
    assert (result, acl.mdl.get_desc(desc, model)) == (0, 0)
    assert acl.mdl.get_input_dims(desc, 0) == ({"name": "x", "dimCount": 2, "dims": [-1, 4]}, 0)
    assert acl.mdl.get_dynamic_batch(desc) == ({"batchCount": 2, "batch": [1, 4]}, 0)
    assert acl.mdl.get_dynamic_hw(desc, -1) == ({"hwCount": 0, "hw": []}, 0)
    assert acl.mdl.get_input_index_by_name(desc, "ascend_mbatch_shape_data") == (1, 0)
    assert (acl.mdl.get_num_outputs(desc), acl.mdl.get_output_size_by_index(desc, 0)) == (1, 32)
    assert acl.mdl.get_output_data_type(desc, 0) == 0
    assert (acl.mdl.destroy_desc(desc), acl.mdl.unload(model)) == (0, 0)


def test_a_collection_takes_markers(tmp_path: pathlib.Path, stream: int) -> None:
    prof, markers = acl.prof, 0x80
    assert prof.init(str(tmp_path)) == 0
    config = prof.create_config([0], 0xFF, 0, markers)
    assert prof.start(config) == 0
    stamp, step = prof.create_stamp(), prof.create_step_info()
    assert prof.set_stamp_trace_message(stamp, "a stage", 7) == 0
    assert [prof.mark(stamp), prof.push(stamp), prof.pop(), prof.mark_ex("é", stream)] == [0] * 4
    number, result = prof.range_start(stamp)
    assert (result, prof.range_stop(number)) == (0, 0)
    assert [prof.get_step_timestamp(step, tag, stream) for tag in (0, 1)] == [0, 0]
    assert acl.rt.synchronize_stream(stream) == 0
    assert (prof.destroy_stamp(stamp), prof.destroy_step_info(step)) == (None, None)
    assert [prof.stop(config), prof.destroy_config(config), prof.finalize()] == [0] * 3
    assert any("a stage" in file.read_text() for file in tmp_path.rglob("*.json"))


def test_ranges_are_listed():
    model, _ = acl.mdl.load_from_file("ranged.om")
    desc = acl.mdl.create_desc()
    assert acl.mdl.get_desc(desc, model) == 0
    ranges = {"rangeCount": 2, "range": [[1, 8], [4, 4]]}
    assert acl.mdl.get_input_dims_range(desc, 0) == (ranges, 0)
    assert (acl.mdl.destroy_desc(desc), acl.mdl.unload(model)) == (0, 0)


def test_static_aipp_is_described():
    model, _ = acl.mdl.load_from_file("static-aipp.om")
    info, result = acl.mdl.get_first_aipp_info(model, 0)
    names = ["srcImageSizeW", "cscSwitch", "minChn2", "varReciChn0", "shapeCount"]
    assert (result, [info[name] for name in names]) == (0, [8, 0, 3.0, 0.5, 1])
    assert info["outDims"][0]["srcDims"]["dims"] == [1, 3, 8, 8]
    assert acl.mdl.unload(model) == 0


def test_dynamic_aipp_is_set():
    mdl, rgb = acl.mdl, 3
    (model, _), settings = mdl.load_from_file("dynamic-aipp.om"), mdl.create_aipp(1)
    assert mdl.get_aipp_type(model, 0) == (2, 1, 0)
    assert mdl.set_aipp_input_format(settings, rgb) == 0
    assert mdl.set_aipp_src_image_size(settings, 8, 8) == 0
    assert mdl.set_aipp_dtc_pixel_min(settings, 0.5, 1, 2.5, 0, 0) == 0
    assert mdl.set_aipp_pixel_var_reci(settings, 0.25, 0.25, 0.25, 1, 0) == 0
    inputs, memory = mdl.create_dataset(), [acl.rt.malloc(192, 0)[0] for _ in range(2)]
    buffers = [acl.create_data_buffer(address, 192) for address in memory]
    assert [mdl.add_dataset_buffer(inputs, buffer)[1] for buffer in buffers] == [0, 0]
    assert mdl.set_input_aipp(model, inputs, 1, settings) == 0
    assert [mdl.destroy_aipp(settings), mdl.destroy_dataset(inputs), mdl.unload(model)] == [0] * 3
    assert [*map(acl.destroy_data_buffer, buffers), *map(acl.rt.free, memory)] == [0] * 4


def test_a_bundle_gives_the_ids_of_its_models() -> None:
    bundle, result = acl.mdl.bundle_load_from_file("bundle.om")
    assert (result, acl.mdl.bundle_get_model_num(bundle)) == (0, (2, 0))
    model, result = acl.mdl.bundle_get_model_id(bundle, 1)
    desc = acl.mdl.create_desc()
    assert (result, acl.mdl.get_desc(desc, model)) == (0, 0)
    assert acl.mdl.get_output_size_by_index(desc, 0) == 16
    assert (acl.mdl.destroy_desc(desc), acl.mdl.bundle_unload(bundle)) == (0, 0)


def test_a_tensor_description_keeps_its_name_and_shape() -> None:
    desc = acl.create_tensor_desc(0, [2, 3], 2)
    acl.set_tensor_desc_name(desc, "x")
    assert acl.set_tensor_origin_shape(desc, [-1]) == 0
    assert (acl.get_tensor_desc_name(desc), acl.get_tensor_desc_dim(desc, 0)) == ("x", -1)
    acl.destroy_tensor_desc(desc)
