//! Paths, as Rust's or as C strings.

use core::ffi::CStr;

use aclguard_hal::ModelSource;

use crate::api::prelude::*;

/// The types here tell the implementations apart, since nothing promises that no type is both kinds of path.
pub(super) mod kind {
    #[derive(Debug)]
    pub enum C {}
    #[derive(Debug)]
    #[cfg(feature = "std")]
    pub enum Native {}
    #[derive(Debug)]
    pub enum Source {}
}

#[cfg(feature = "std")]
pub(super) type CPath<'a> = alloc::borrow::Cow<'a, CStr>;
#[cfg(not(feature = "std"))]
pub(super) type CPath<'a> = &'a CStr;

/// A reference to a C string, or with `std` any `AsRef<Path>`. `Kind` is always inferred.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a path")]
pub trait FilePath<'a, Kind> {
    #[doc(hidden)]
    fn into_c(self) -> Result<CPath<'a>, Invalid>;
}

impl<'a, T: AsRef<CStr> + ?Sized> FilePath<'a, kind::C> for &'a T {
    #[cfg_attr(
        not(feature = "std"),
        expect(clippy::useless_conversion, reason = "it is a `Cow` with `std`")
    )]
    fn into_c(self) -> Result<CPath<'a>, Invalid> {
        Ok(self.as_ref().into())
    }
}

#[cfg(feature = "std")]
impl<'a, T: AsRef<std::path::Path>> FilePath<'a, kind::Native> for T {
    fn into_c(self) -> Result<CPath<'a>, Invalid> {
        let path = std::ffi::CString::new(self.as_ref().as_os_str().as_encoded_bytes());
        path.map(CPath::Owned).map_err(|_| Invalid::NulInPath)
    }
}

/// Where a model is: a [`FilePath`], or a [`ModelSource`], which may also hold its bytes.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a path nor a `ModelSource`")]
pub trait ModelPath<Kind> {
    #[doc(hidden)]
    fn with_source<R>(self, work: impl FnOnce(ModelSource<'_>) -> Result<R>) -> Result<R>;
}

impl ModelPath<kind::Source> for ModelSource<'_> {
    fn with_source<R>(self, work: impl FnOnce(ModelSource<'_>) -> Result<R>) -> Result<R> {
        work(self)
    }
}

impl<'a, Kind, T: FilePath<'a, Kind>> ModelPath<[Kind; 1]> for T {
    fn with_source<R>(self, work: impl FnOnce(ModelSource<'_>) -> Result<R>) -> Result<R> {
        #[allow(clippy::useless_asref, reason = "it is a `Cow` with `std`")]
        work(ModelSource::File(self.into_c()?.as_ref()))
    }
}
