use core::cell::Cell;
use core::ffi::c_void;
use core::{mem, ptr};

use aclguard_hal::*;

use super::{BAD_ANSWER, created, stream_or_default};
use crate::Ascend;
use crate::ffi::{Functions, Returned, Status};

/// The `cubeMathType` that keeps the precision of the operands.
const KEEP_DTYPE: i8 = 0;
/// The most objects that one operator takes.
const MOST_OBJECTS: usize = 5;

type Launch = unsafe extern "C" fn(*mut c_void, u64, *mut c_void, *mut c_void) -> Status;
type Destroy = unsafe extern "C" fn(*const c_void) -> Status;

// SAFETY: the trait's promises are the operator library's, and `aclguard-hal-contract` tests them.
unsafe impl Operators for Ascend {
    unsafe fn prepare_operator(
        &self,
        operation: &Operation<'_>,
        then: &mut dyn FnMut(&mut dyn Executor),
    ) -> HalResult<()> {
        // The executor points at the objects, so it is declared later and dropped first.
        let objects = Objects { nn: self.nn(), made: Default::default() };
        let mut prepared = prepare(&objects, operation)?;
        then(&mut prepared);
        Ok(())
    }
}

fn prepare<'a>(objects: &'a Objects<'_>, operation: &Operation<'_>) -> HalResult<Prepared<'a>> {
    use Operation::*;

    let (nn, tensor) = (objects.nn, |raw| objects.tensor(raw));
    let (mut size, mut executor) = (0, ptr::null_mut());
    let lacking = HalError::Unsupported(operation.name());
    macro_rules! phases {
        ($launch:ident, $prepare:ident($($argument:expr),*)) => {{
            let launch: Launch = nn.$launch.ok_or(lacking)?;
            // SAFETY: the arguments are live objects or plain values, and the outputs live variables.
            unsafe { nn.$prepare($($argument,)* &mut size, &mut executor) }?;
            launch
        }};
    }
    #[rustfmt::skip]
    let launch = match *operation {
        Add { left, right, output } => phases!(aclnnAdd,
            aclnnAddGetWorkspaceSize(tensor(left)?, tensor(right)?, objects.one()?, tensor(output)?)),
        AddAssign { target, term } => phases!(aclnnInplaceAdd,
            aclnnInplaceAddGetWorkspaceSize(tensor(target)?, tensor(term)?, objects.one()?)),
        Sub { left, right, output } => phases!(aclnnSub,
            aclnnSubGetWorkspaceSize(tensor(left)?, tensor(right)?, objects.one()?, tensor(output)?)),
        Mul { left, right, output } => phases!(aclnnMul,
            aclnnMulGetWorkspaceSize(tensor(left)?, tensor(right)?, tensor(output)?)),
        Div { left, right, output } => phases!(aclnnDiv,
            aclnnDivGetWorkspaceSize(tensor(left)?, tensor(right)?, tensor(output)?)),
        Cast { input, output } => phases!(aclnnCast,
            aclnnCastGetWorkspaceSize(tensor(input)?, output.data_type.0, tensor(output)?)),
        Relu { input, output } => phases!(aclnnRelu,
            aclnnReluGetWorkspaceSize(tensor(input)?, tensor(output)?)),
        Gelu { input, output } => phases!(aclnnGelu,
            aclnnGeluGetWorkspaceSize(tensor(input)?, tensor(output)?)),
        Silu { input, output } => phases!(aclnnSilu,
            aclnnSiluGetWorkspaceSize(tensor(input)?, tensor(output)?)),
        Sigmoid { input, output } => phases!(aclnnSigmoid,
            aclnnSigmoidGetWorkspaceSize(tensor(input)?, tensor(output)?)),
        Tanh { input, output } => phases!(aclnnTanh,
            aclnnTanhGetWorkspaceSize(tensor(input)?, tensor(output)?)),
        Matmul { left, right, output } => phases!(aclnnMatmul,
            aclnnMatmulGetWorkspaceSize(tensor(left)?, tensor(right)?, tensor(output)?, KEEP_DTYPE)),
        Softmax { input, dim, output } => phases!(aclnnSoftmax,
            aclnnSoftmaxGetWorkspaceSize(tensor(input)?, dim, tensor(output)?)),
        LayerNorm { input, weight, bias, epsilon, output } => phases!(aclnnLayerNorm,
            aclnnLayerNormGetWorkspaceSize(tensor(input)?, objects.integers(weight.shape)?, tensor(weight)?,
                tensor(bias)?, epsilon, tensor(output)?, ptr::null_mut(), ptr::null_mut())),
        RmsNorm { input, weight, epsilon, output, scales } => phases!(aclnnRmsNorm,
            aclnnRmsNormGetWorkspaceSize(tensor(input)?, tensor(weight)?, epsilon, tensor(output)?, tensor(scales)?)),
        _ => return Err(lacking),
    };
    if executor.is_null() {
        return Err(BAD_ANSWER);
    }
    Ok(Prepared { nn, launch, size, executor })
}

/// The tensors, scalars and arrays of one operator. Dropping it destroys them.
struct Objects<'a> {
    nn: &'a Functions,
    made: [Cell<Option<(*mut c_void, Destroy)>>; MOST_OBJECTS],
}

impl Objects<'_> {
    /// Creates nothing that it could not destroy.
    fn keep(
        &self,
        (destroy, name): (Option<Destroy>, &'static str),
        create: impl FnOnce() -> HalResult<*mut c_void>,
    ) -> HalResult<*mut c_void> {
        let destroy = destroy.ok_or(HalError::Unsupported(name))?;
        let slot = self.made.iter().find(|slot| slot.get().is_none()).ok_or(AclCode::FAILURE)?;
        let object = created(ptr::NonNull::new, create())?.as_ptr();
        slot.set(Some((object, destroy)));
        Ok(object)
    }

    /// Its storage is its extent and no more, so that the library knows of no other bytes.
    fn tensor(&self, raw: RawTensor<'_>) -> HalResult<*mut c_void> {
        let extent = raw.extent().ok_or(AclCode::NN_PARAM_INVALID)?;
        // SAFETY: an extent shows that there is a stride for each size. The library copies the arrays.
        self.keep((self.nn.aclDestroyTensor, "aclDestroyTensor"), || unsafe {
            self.nn.aclCreateTensor(
                raw.shape.as_ptr(),
                raw.shape.len() as u64,
                raw.data_type.0,
                raw.strides.as_ptr(),
                0,
                TensorFormat::ND.0,
                &extent,
                1,
                raw.data.cast(),
            )
        })
    }

    /// The `alpha` that scales the right side of a sum or a difference. An integer suits every type.
    fn one(&self) -> HalResult<*mut c_void> {
        let mut one = 1_i64;
        // SAFETY: the value has the type that is named, and the library copies it.
        self.keep((self.nn.aclDestroyScalar, "aclDestroyScalar"), || unsafe {
            self.nn.aclCreateScalar((&raw mut one).cast(), DataType::INT64.0)
        })
    }

    fn integers(&self, values: &[i64]) -> HalResult<*mut c_void> {
        // SAFETY: the count is the slice's, and the library copies the values.
        self.keep((self.nn.aclDestroyIntArray, "aclDestroyIntArray"), || unsafe {
            self.nn.aclCreateIntArray(values.as_ptr(), values.len() as u64)
        })
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        for (object, destroy) in self.made.iter().filter_map(Cell::take) {
            // SAFETY: the object is live and of the function's kind, and no executor is left to use it.
            unsafe { destroy(object) };
        }
    }
}

struct Prepared<'a> {
    nn: &'a Functions,
    launch: Launch,
    size: u64,
    /// NULL after the launch, which consumes it even if it fails.
    executor: *mut c_void,
}

impl Executor for Prepared<'_> {
    fn workspace_size(&self) -> usize {
        usize::try_from(self.size).unwrap_or(usize::MAX)
    }

    unsafe fn launch(&mut self, workspace: *mut u8, stream: Option<RawStream>) -> HalResult<()> {
        let executor = mem::replace(&mut self.executor, ptr::null_mut());
        if executor.is_null() {
            return Err(AclCode::NN_PARAM_NULLPTR.into());
        }
        // SAFETY: the executor is this operator's and unused, and its objects are live. The caller
        // vouches for the memory and the stream.
        unsafe { (self.launch)(workspace.cast(), self.size, executor, stream_or_default(stream)) }
            .into_result()
    }
}

impl Drop for Prepared<'_> {
    fn drop(&mut self) {
        if !self.executor.is_null() {
            // SAFETY: the executor has not been launched. A CANN that lacks the function leaks it.
            _ = unsafe { self.nn.aclDestroyAclOpExecutor(self.executor) };
        }
    }
}
