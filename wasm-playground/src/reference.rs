//! The tables behind completion, signatures and the list of rules.

use aclguard_core::internal::is_modelled;
use aclguard_core::{Chip, Rule};
use aclguard_hal::table::{CODES, CONSTANTS, Function};
use serde_json::{Value, json};

fn function(&function: &Function) -> Value {
    let signature = function.signature();
    let parameters: Vec<_> = (signature.parameters.iter())
        .map(|it| json!({"name": it.name, "type": it.c_type}))
        .collect();
    json!({
        "name": signature.name,
        "python": signature.pyacl,
        "returns": signature.return_type,
        "parameters": parameters,
        "isChecked": is_modelled(function),
    })
}

fn rule(rule: &Rule) -> Value {
    json!({
        "name": rule.name(),
        "area": rule.area(),
        "severity": rule.severity().to_string(),
        "summary": rule.summary(),
        "codes": rule.codes().iter().map(|code| code.0).collect::<Vec<_>>(),
    })
}

pub fn all() -> Value {
    let constants = CONSTANTS.iter().map(|(name, value)| (*name, value.to_string()));
    let codes = CODES.iter().map(|(value, name)| (*name, value.to_string()));
    json!({
        "chips": Chip::all().map(Chip::name).collect::<Vec<_>>(),
        "defaultChip": Chip::default().name(),
        "functions": Function::ALL.iter().map(function).collect::<Vec<_>>(),
        "constants": constants.chain(codes).collect::<Vec<_>>(),
        "rules": Rule::ALL.iter().map(rule).collect::<Vec<_>>(),
    })
}
