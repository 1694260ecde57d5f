//! The arguments of an operator, as plain data.

/// One argument of an operator's `GetWorkspaceSize`.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// A NULL pointer of any type.
    Null,
    /// An `aclTensor`.
    Tensor(Tensor),
    /// An `aclTensorList`.
    Tensors(Vec<Tensor>),
    /// An `aclScalar`.
    Scalar(Scalar),
    /// An `aclScalarList`.
    Scalars(Vec<Scalar>),
    /// An `aclIntArray`.
    Integers(Vec<i64>),
    /// An `aclFloatArray`.
    Floats(Vec<f32>),
    /// An `aclBoolArray`.
    Bools(Vec<bool>),
    /// An integer, a `bool` or an enum.
    Integer(i64),
    /// A `float` or a `double`.
    Float(f64),
    /// A C string.
    Text(String),
}

impl Argument {
    /// The tensors that this argument holds.
    pub fn tensors(&self) -> &[Tensor] {
        match self {
            Self::Tensor(tensor) => std::slice::from_ref(tensor),
            Self::Tensors(tensors) => tensors,
            _ => &[],
        }
    }
}

/// What `aclCreateTensor` was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    /// An `aclDataType`.
    pub data_type: i32,
    /// The shape of the view.
    pub dims: Vec<i64>,
    /// The strides in elements. With none, the view is contiguous.
    pub strides: Vec<i64>,
    /// The distance in elements from `address` to the first element.
    pub offset: i64,
    /// An `aclFormat`.
    pub format: i32,
    /// The shape of the storage.
    pub storage_dims: Vec<i64>,
    /// The device address of the storage.
    pub address: u64,
}

/// What `aclCreateScalar` was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// An `aclDataType`.
    pub data_type: i32,
    /// The bytes of the value, little-endian. Those beyond the size of the type are ignored.
    pub bytes: [u8; 8],
}
