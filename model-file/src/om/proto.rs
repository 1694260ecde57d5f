//! The few protobuf fields and attributes that describe a model. Names need not be UTF-8.

use prost::Message;

// Attributes of the model.
pub const CHIP: &str = "soc_version";
pub const COMPILER_VERSION: &str = "atc_version";
pub const ZERO_COPY_SIZE: &str = "zero_copy_memory_size";
pub const OUTPUT_NAMES: &str = "attr_model_out_nodes_name";
/// Ours. It is 1 if the weights are the model's ONNX file, and else 0.
pub const STAND_IN: &str = "aclguard_stand_in";

// Attributes of inputs, outputs and their descriptors.
pub const INDEX: &str = "index";
pub const FORMAT: &str = "format_for_int";
pub const RANGES: &str = "shape_range";
pub const OPEN_SHAPE: &str = "_mbatch_origin_input_dims";
pub const OUTPUT_SIZE: &str = "_special_output_size";
pub const OUTPUT_SHAPES: &str = "_dynamic_output_dims";

// Attributes of the node that chooses a gear.
pub const GEAR_COUNT: &str = "_batch_num";
pub const GEAR_KIND: &str = "mbatch_dynamic_type";
pub const GEAR_VALUES: &str = "_pred_value_";
pub const INPUT_ORDER: &str = "user_designate_shape_order";

#[derive(Message)]
pub struct Model {
    #[prost(bytes, tag = 1)]
    pub name: Vec<u8>,
    /// The first is the root.
    #[prost(message, repeated, tag = 7)]
    pub graphs: Vec<Graph>,
    #[prost(message, repeated, tag = 11)]
    pub attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct Graph {
    /// Still encoded, since most are needed only as a [`NodeHead`].
    #[prost(bytes, repeated, tag = 6)]
    pub nodes: Vec<Vec<u8>>,
}

#[derive(Message)]
pub struct NodeHead {
    #[prost(bytes, tag = 1)]
    pub name: Vec<u8>,
    #[prost(bytes, tag = 2)]
    pub op_type: Vec<u8>,
}

#[derive(Message)]
pub struct Node {
    #[prost(bytes, tag = 1)]
    pub name: Vec<u8>,
    #[prost(bytes, tag = 2)]
    pub op_type: Vec<u8>,
    #[prost(message, repeated, tag = 10)]
    pub attributes: Vec<Attribute>,
    #[prost(bytes, repeated, tag = 24)]
    pub source_names: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = 25)]
    pub source_indexes: Vec<i64>,
    #[prost(message, repeated, tag = 33)]
    pub inputs: Vec<Descriptor>,
    #[prost(message, repeated, tag = 34)]
    pub outputs: Vec<Descriptor>,
}

#[derive(Message)]
pub struct Descriptor {
    #[prost(int32, tag = 2)]
    pub data_type: i32,
    #[prost(message, required, tag = 3)]
    pub shape: Ints,
    #[prost(bytes, tag = 4)]
    pub layout: Vec<u8>,
    #[prost(message, repeated, tag = 5)]
    pub attributes: Vec<Attribute>,
    #[prost(int64, tag = 10)]
    pub size: i64,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(bytes, tag = 1)]
    pub key: Vec<u8>,
    #[prost(message, optional, boxed, tag = 2)]
    pub value: Option<Box<Value>>,
}

#[derive(Message)]
pub struct Value {
    #[prost(message, optional, tag = 1)]
    pub list: Option<List>,
    #[prost(bytes, optional, tag = 2)]
    pub text: Option<Vec<u8>>,
    #[prost(int64, optional, tag = 3)]
    pub int: Option<i64>,
    #[prost(float, optional, tag = 4)]
    pub float: Option<f32>,
    #[prost(bool, optional, tag = 5)]
    pub flag: Option<bool>,
    #[prost(message, optional, tag = 10)]
    pub named: Option<Named>,
    #[prost(message, optional, tag = 14)]
    pub rows: Option<Rows>,
}

#[derive(Message)]
pub struct Named {
    #[prost(message, repeated, tag = 2)]
    pub attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct List {
    #[prost(bytes, repeated, tag = 2)]
    pub texts: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = 3)]
    pub ints: Vec<i64>,
    #[prost(bool, repeated, tag = 5)]
    pub flags: Vec<bool>,
}

#[derive(Message)]
pub struct Rows {
    #[prost(message, repeated, tag = 1)]
    pub rows: Vec<Ints>,
}

#[derive(Message)]
pub struct Ints {
    #[prost(int64, repeated, tag = 1)]
    pub values: Vec<i64>,
}

#[derive(Message)]
pub struct Tasks {
    #[prost(uint64, tag = 11)]
    pub memory_size: u64,
}
