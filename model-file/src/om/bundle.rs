//! Bundles: files whose partitions are whole `.om` images.

use super::container::{self, BUNDLE, BUNDLE_VARIABLES, BUNDLED_MODEL, field};
use super::write::pack;
use crate::Error;

/// Several models that share their variables, and that only the `aclmdlBundle` calls load.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bundle<'a> {
    /// The image of each, which [`read`](crate::read) describes.
    pub models: Vec<&'a [u8]>,
    /// The memory that their variables take, in bytes.
    pub variable_size: u64,
}

impl<'a> Bundle<'a> {
    /// A bundle of these images, such as those of a [`Builder`](crate::Builder).
    pub fn new(models: impl IntoIterator<Item = &'a [u8]>, variable_size: u64) -> Self {
        Self { models: models.into_iter().collect(), variable_size }
    }

    /// Finds the models in a bundle's image, and does not read them.
    pub fn read(image: &'a [u8]) -> Result<Self, Error> {
        let mut bundle = Self::new([], 0);
        for (kind, range) in container::bundle_partitions(image)? {
            let bytes = &image[range.start as usize..range.end as usize];
            match kind {
                BUNDLED_MODEL => bundle.models.push(bytes),
                BUNDLE_VARIABLES => {
                    let size =
                        bytes.get(..8).ok_or_else(|| Error::corrupt("its variables have no size"));
                    bundle.variable_size = container::number(size?);
                }
                _ => {}
            }
        }
        Ok(bundle)
    }

    /// The bytes of its file.
    pub fn build(&self) -> Vec<u8> {
        let mut partitions = vec![(BUNDLE_VARIABLES, self.variable_size.to_le_bytes().to_vec())];
        partitions.extend(self.models.iter().map(|image| (BUNDLED_MODEL, image.to_vec())));
        pack(&[(field::MODEL_TYPE, &[BUNDLE])], &partitions)
    }
}
