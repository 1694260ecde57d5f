//! The vendor's named types whose representation we rely on, sorted by name.

/// How a named C type is represented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Another name for this C type.
    Alias(&'static str),
    /// An enumeration of four bytes, as is every enumeration that a function takes by value.
    Enum,
    /// A structure on a 64-bit target: its size, and each field's name, C type and offset.
    Struct(usize, &'static [(&'static str, &'static str, usize)]),
}

/// Each type's C name and shape.
pub const TYPES: &[(&str, Shape)] = &[
    ("aclDataType", Shape::Enum),
    ("aclError", Shape::Alias("int")),
    ("aclFloat16", Shape::Alias("uint16_t")),
    ("aclFormat", Shape::Enum),
    (
        "aclmdlBatch",
        Shape::Struct(1032, &[("batchCount", "size_t", 0), ("batch", "uint64_t[128]", 8)]),
    ),
    ("aclmdlHW", Shape::Struct(2056, &[("hwCount", "size_t", 0), ("hw", "uint64_t[128][2]", 8)])),
    (
        "aclmdlIODims",
        Shape::Struct(
            1160,
            &[("name", "char[128]", 0), ("dimCount", "size_t", 128), ("dims", "int64_t[128]", 136)],
        ),
    ),
    ("aclmdlRI", Shape::Alias("void *")),
    ("aclmdlRICaptureMode", Shape::Enum),
    ("aclmdlRICaptureStatus", Shape::Enum),
    ("aclprofSubscribeOpFlag", Shape::Enum),
    ("aclrtCallback", Shape::Alias("void (*)(void *)")),
    ("aclrtContext", Shape::Alias("void *")),
    ("aclrtEvent", Shape::Alias("void *")),
    ("aclrtEventRecordedStatus", Shape::Enum),
    ("aclrtHostFunc", Shape::Alias("void (*)(void *)")),
    ("aclrtNotify", Shape::Alias("void *")),
    ("aclrtRunMode", Shape::Enum),
    ("aclrtStream", Shape::Alias("void *")),
    ("aclrtStreamStatus", Shape::Enum),
    ("aclrtTaskGrp", Shape::Alias("void *")),
];
