//! The conditions that a call's arguments must meet. Each names a parameter as the table does.

use core::ops::RangeBounds;

use aclguard_hal::table::Role;

use super::{Auxiliary, AuxiliaryCall};
use crate::chip::Products;
use crate::validator::call::BadValue;
use crate::validator::prelude::*;
use crate::validator::runtime::problems::lifecycle::Problem;
use crate::validator::runtime::routes::Route;

/// How AscendCL's wrapper refuses an argument.
pub(super) const ACL: AclCode = AclCode::INVALID_PARAM;
/// How the runtime behind it does.
pub(super) const RT: AclCode = AclCode::RT_PARAM_INVALID;
pub(super) const UNSUPPORTED: AclCode = AclCode::RT_FEATURE_NOT_SUPPORT;

/// The call that is being judged.
pub(super) struct Subject<'a, 's, 'c, 'k> {
    pub area: &'a mut Auxiliary,
    pub base: &'a mut Validator<'s>,
    pub check: &'a mut Check<'c, 'k>,
    pub call: &'a AuxiliaryCall,
}

impl Subject<'_, '_, '_, '_> {
    pub fn arg(&self, parameter: &str) -> Arg {
        let mut parameters = self.call.function.signature().parameters.iter().zip(self.call.args);
        let found = parameters.find(|(it, _)| it.name == parameter);
        debug_assert!(found.is_some(), "{:?} has no `{parameter}`", self.call.function);
        found.map_or(Arg::Unknown, |(_, arg)| arg)
    }

    pub fn pointer(&self, parameter: &str) -> Pointer {
        self.arg(parameter).pointer().unwrap_or(Pointer::Unknown)
    }

    /// The runtime refuses NULL for these. The row has those that the wrapper refuses.
    pub fn given(&mut self, parameters: &[&'static str]) -> Step {
        let null = parameters.iter().find(|&&it| self.arg(it) == Arg::Int(0));
        null.map_or(Ok(()), |&parameter| {
            Err(self.check.reject(Problem::NullArgument { parameter, code: RT }))
        })
    }

    /// Sizes of 2^63 and more count as negative.
    pub fn fits(
        &mut self,
        parameter: &'static str,
        fits: impl FnOnce(i64) -> bool,
        allowed: &'static str,
        code: AclCode,
    ) -> Step {
        let Some(value) = self.arg(parameter).int() else { return Ok(()) };
        self.check.require(fits(value), BadValue { parameter, value, allowed, code }.problem())
    }

    pub fn within(
        &mut self,
        parameter: &'static str,
        range: impl RangeBounds<i64>,
        allowed: &'static str,
        code: AclCode,
    ) -> Step {
        self.fits(parameter, |value| range.contains(&value), allowed, code)
    }

    pub fn positive(&mut self, parameter: &'static str, code: AclCode) -> Step {
        self.fits(parameter, |value| value != 0, "more than 0", code)
    }

    /// It must be 0 or NULL.
    pub fn reserved(&mut self, parameter: &'static str, code: AclCode) -> Step {
        let is_set = matches!(self.arg(parameter), Arg::Address { .. } | Arg::Local);
        self.check.require(!is_set, Problem::Reserved { parameter, code })?;
        self.within(parameter, 0..=0, "0, as it is reserved", code)
    }

    pub fn device(&mut self, parameter: &str) -> Step {
        let id = self.arg(parameter).int();
        id.map_or(Ok(()), |id| self.base.check_device_id(self.check, id).map(drop))
    }

    pub fn context(&mut self) -> Step {
        self.base.current(self.check).map(drop)
    }

    pub fn only_on(&mut self, products: Products) -> Step {
        self.has(Feature::CallOf(products))
    }

    pub fn has(&mut self, feature: Feature) -> Step {
        self.base.settings.require(self.check, feature)
    }

    /// The stream must be live, and only the default stream needs a context.
    pub fn stream(&mut self) -> Step {
        let named = self.base.name_stream(self.check, self.arg("stream").handle())?;
        self.base.require_context_for_null(self.check, named)
    }

    /// The memory must not have been released.
    pub fn live(&mut self, parameter: &str) -> Step {
        let place = self.base.place(self.pointer(parameter));
        self.base.checked_use(self.check, place, Extent::bytes(0, 0), false);
        Ok(())
    }

    /// Ends the call as its row says.
    pub fn by_row(&mut self) -> Verdict {
        self.objects()?;
        let effect = self.call.row().judge(self.base, self.check)?;
        let signature = self.call.function.signature();
        let given = signature.parameters.iter().find_map(|it| match it.role {
            Role::Gives(kind) => Some(kind),
            _ => None,
        });
        match given.or(signature.returns.kind()) {
            Some(kind) => self.create(kind),
            None => Ok(self.release()?.unwrap_or(effect)),
        }
    }

    /// Ends the call as one of another area would.
    pub fn as_call(&mut self, call: Call) -> Verdict {
        self.objects()?;
        Route::of(&call).0(self.base, &call, self.check)
    }
}
