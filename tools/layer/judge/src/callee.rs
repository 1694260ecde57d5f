//! The numbers by which the vendor's functions go.

pub use aclguard_hal::table::Callee as Kind;
use aclguard_hal::table::{Function, Operator};

/// The layer's exports have the ids below this: first the functions, and then each operator's two
/// phases. An operator with no row gets a higher one when the program binds it.
pub const EXPORTS: usize = Function::ALL.len() + 2 * Operator::COUNT;

#[derive(Clone, Copy)]
pub struct Callee {
    pub id: u32,
    pub name: &'static str,
    pub kind: Kind,
}

/// The id of the export with this name.
pub fn export_id(name: &str) -> Option<u32> {
    let of_operator = |operator: Operator| (Function::ALL.len() + 2 * operator.index()) as u32;
    match Kind::named(name)? {
        Kind::Function(function) if function.name() == name => Some(function as u32),
        Kind::Function(_) => Operator::named(name).map(|operator| of_operator(operator) + 1),
        Kind::Preparation(operator) => Some(of_operator(operator)),
        Kind::OtherPreparation | Kind::Helper => None,
    }
}

impl Callee {
    #[inline]
    pub fn export(id: u32) -> Option<Self> {
        let Some(phases) = (id as usize).checked_sub(Function::ALL.len()) else {
            let function = Function::ALL[id as usize];
            return Some(Self { id, name: function.name(), kind: Kind::Function(function) });
        };
        let operator = Operator::at(phases / 2)?;
        Some(match phases % 2 {
            0 => Self { id, name: operator.preparation().name, kind: Kind::Preparation(operator) },
            _ => Self { id, name: operator.name(), kind: Kind::Function(Function::aclnnLaunch) },
        })
    }

    pub fn is_preparation(self) -> bool {
        matches!(self.kind, Kind::Preparation(_) | Kind::OtherPreparation)
    }
}
