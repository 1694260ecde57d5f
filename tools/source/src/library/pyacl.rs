//! pyACL's spellings and conventions: outputs come back as results, before the code.

use std::collections::HashMap;
use std::sync::LazyLock;

use aclguard_hal::table::{Function, ObjectKind, Role};

use crate::machine::heap::{Location, Value};
use crate::machine::{CallSite, Flow, Machine, Passed};
use crate::syntax::Operator;

/// The table lists the names in public use. The others follow from the C names.
pub fn pyacl_function(path: &str) -> Option<Function> {
    static BY_NAME: LazyLock<HashMap<String, Function>> = LazyLock::new(|| {
        let all = || Function::ALL.iter().copied();
        let listed = all().filter_map(|it| Some((it.signature().pyacl?.to_owned(), it)));
        all().map(|it| (it.name().to_lowercase(), it)).chain(listed).collect()
    });
    let squeezed = path.replace(".media.", "").replace(['.', '_'], "");
    let names = [path, &squeezed, squeezed.trim_end_matches("v2")];
    names.into_iter().find_map(|name| BY_NAME.get(name).copied())
}

impl<'a> Machine<'a> {
    pub(super) async fn pyacl(
        &mut self,
        path: &str,
        arguments: &[Passed],
        site: CallSite<'a>,
    ) -> Flow<Value> {
        if let Some(name) = path.strip_prefix("acl.util.") {
            return self.pyacl_utility(name, arguments, site).await;
        }
        let Some(function) = pyacl_function(path) else {
            return self.call_vendor(path, arguments, site).await;
        };
        // pyACL takes such a parameter's value, where C takes its address.
        let by_number;
        let (function, arguments) = match arguments {
            [channel, Passed { value: Value::Int(which), .. }, value]
                if let Some(setter) = function.setter_of(*which) =>
            {
                by_number = [channel.clone(), value.clone()];
                (setter, &by_number[..])
            }
            _ => (function, arguments),
        };
        let parameters = function.signature().parameters;
        let has_ellipsis = arguments.iter().any(|argument| argument.is_ellipsis);
        let takes_all = arguments.len() >= parameters.len() && !has_ellipsis;
        let inputs = parameters.iter().filter(|it| !it.role.is_output()).count();
        let (mut given, mut passed, mut results) =
            (arguments.iter().peekable(), Vec::<Passed>::new(), Vec::new());
        let mut left_out = inputs.saturating_sub(arguments.len());
        for (index, parameter) in parameters.iter().enumerate() {
            let unknown = self.heap.unknown();
            passed.push(if parameter.role.is_output() && !takes_all {
                let cell = self.heap.cell(unknown, Location::Nowhere);
                results.push(cell);
                Value::Pointer(cell).into()
            } else if parameter.role == Role::Length && left_out > 0 {
                left_out -= 1;
                // Python knows how long its strings and lists are.
                let comes_first =
                    parameters[index..].iter().any(|it| it.count == Some(index as u8));
                let measured = if comes_first { given.peek().copied() } else { passed.last() };
                measured.map_or(unknown, |it| self.heap.length(&it.value)).into()
            } else {
                match given.next_if(|argument| !argument.is_ellipsis) {
                    Some(fd) if parameter.role == Role::Descriptor => {
                        Value::Pointer(self.heap.cell(fd.value.clone(), Location::Nowhere)).into()
                    }
                    Some(argument) => argument.clone(),
                    None if function == Function::aclInit && !has_ellipsis => Value::Int(0).into(),
                    None => unknown.into(),
                }
            });
        }
        let code = self.call_vendor(function.name(), &passed, site).await?;
        let mut results: Vec<_> = results.into_iter().map(|cell| self.heap.get(cell)).collect();
        let given_back = match function {
            Function::aclmdlAddDatasetBuffer => passed.first(),
            _ => {
                let is_batch = |_: &_| parameters[4].role == Role::Uses(ObjectKind::PictureBatch);
                passed.get(4).filter(is_batch)
            }
        };
        results.extend(given_back.map(|it| it.value.clone()));
        Ok(if results.is_empty() {
            code
        } else {
            self.heap.list_of(results.into_iter().chain([code]))
        })
    }

    async fn pyacl_utility(
        &mut self,
        name: &str,
        arguments: &[Passed],
        site: CallSite<'a>,
    ) -> Flow<Value> {
        let [first, second] = [0, 1].map(|index| self.argument(arguments, index));
        Ok(match name {
            "bytes_to_ptr" | "numpy_to_ptr" | "numpy_contiguous_to_ptr" => {
                // An array that `ptr_to_numpy` made lies in that pointer's memory.
                let viewed =
                    self.heap.known_pointee(&first).and_then(|id| self.heap.field_value(id, "*"));
                let size = self.heap.guesses.derived(Operator::Other, &first, &Value::None);
                let pointer = viewed.unwrap_or_else(|| {
                    let bytes = self.heap.new_list(size, None);
                    self.world.acl.arrays.insert(bytes, first.clone());
                    Value::Element(bytes, 0)
                });
                if name.contains("contiguous") {
                    self.heap.list_of([pointer, first])
                } else {
                    pointer
                }
            }
            "ptr_to_bytes" => {
                self.use_bytes(&first, &second, false, site.at);
                self.heap.unknown()
            }
            "ptr_to_numpy" => {
                let array = self.heap.unknown();
                let pointee = self.heap.pointee(&array);
                self.heap.set_field(pointee, "*", first);
                array
            }
            "start_thread" => {
                let thread = self.spawn(vec![(first, vec![second.into()])], site.at).await?;
                self.heap.list_of([thread, Value::Int(0)])
            }
            "stop_thread" => self.join(&first).await.map(|_| Value::Int(0))?,
            _ => self.heap.unknown(),
        })
    }
}
