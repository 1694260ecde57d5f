//! The validator in front of the simulated NPU, for raw calls of one thread.

use std::cell::RefCell;

use aclguard_core::Site;
use aclguard_core::internal::{Call, Halt, Origin, Output, Sink, Validator};
use aclguard_hal::HalResult;
use aclguard_hal_mock::MockNpu;

pub struct Front<'s> {
    pub npu: MockNpu,
    validator: RefCell<Validator<'s>>,
}

impl<'s> Front<'s> {
    pub fn new(npu: MockNpu, validator: Validator<'s>) -> Self {
        Self { npu, validator: RefCell::new(validator) }
    }

    /// Judges `call`, and makes it through `forward` if the policy allows. It must then succeed.
    #[expect(clippy::result_large_err, reason = "it is the validator's own result")]
    pub fn call<T: Output>(
        &self,
        call: &Call<'_>,
        site: Site,
        sink: &mut Sink<'_>,
        forward: impl FnOnce(&MockNpu) -> HalResult<T>,
    ) -> Result<T, Halt> {
        let origin = Origin { thread: 1, site, has_failed: false, context: None };
        let ticket = self.validator.borrow_mut().begin(call, origin, sink)?;
        let output = forward(&self.npu).unwrap();
        self.validator.borrow_mut().finish(ticket, output.outcome(), sink);
        Ok(output)
    }
}
