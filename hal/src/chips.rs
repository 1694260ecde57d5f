//! The names of the chips, and the product that each belongs to.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    AtlasA2,
    AtlasA3,
    Atlas200,
    Atlas200I,
    Inference,
    Training,
    Ascend950Pr,
    Ascend950Dt,
}

macro_rules! chips {
    ($($product:ident $prefix:literal: $($suffix:literal)*;)*) => {
        &[$($((concat!("Ascend", $prefix, $suffix), Product::$product),)*)*]
    };
}

/// Each name is one that `aclrtGetSocName` gives. The first chip is the default.
pub const CHIPS: &[(&str, Product)] = chips! {
    AtlasA2 "910B": "1" "2" "2C" "3" "4" "4-1";
    AtlasA3 "910_": "9362" "9363" "9372" "9381" "9382" "9391" "9392";
    Atlas200 "310": "";
    Atlas200I "310B": "1" "2" "3" "4";
    Inference "310P": "1" "3" "5" "7";
    Training "910": "A" "B" "ProA" "ProB" "PremiumA";
    Ascend950Pr "950PR_": "950z" "9579" "957b" "957bx" "957c" "957d" "9589" "958b" "9599";
    Ascend950Dt "950DT_": "950x" "950y" "9571" "9572" "9573" "9574" "9575" "9576" "9577" "9578" "9581" "9581x" "9582"
        "9582x" "9583" "9584" "9585" "9586" "9587" "9588" "9591" "9592" "9595" "9596" "95A1" "95A2";
};

impl Product {
    pub fn of(chip: &str) -> Option<Self> {
        CHIPS.iter().find(|(name, _)| *name == chip).map(|(_, product)| *product)
    }

    /// The loader compares the architectures of the cores, which some products share.
    pub fn runs_models_of(self, other: Self) -> bool {
        let architecture = |product| match product {
            Self::AtlasA3 => Self::AtlasA2,
            Self::Ascend950Dt => Self::Ascend950Pr,
            product => product,
        };
        architecture(self) == architecture(other)
    }

    /// Whether a copy between devices needs no peer access.
    pub fn copies_between_devices_freely(self) -> bool {
        self == Self::AtlasA3
    }
}
