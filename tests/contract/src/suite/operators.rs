use aclguard_hal::{
    AclCode, CaptureMode, CopyKind, DataType, Executor, HalResult, Operation, RawStream, RawTensor,
};

use super::tests;
use crate::outcome::{Outcome, ensure, equal, failed, if_chip_has, refused};
use crate::rig::{Made, Object, Rig};

tests! { operators:
    OnDevice elementwise_operators_give_their_values,
    OnDevice a_product_reads_a_transposed_view,
    OnDevice softmax_and_the_norms_work_on_rows,
    OnDevice an_output_keeps_its_gaps,
    OnDevice a_wrong_shape_is_refused,
    OnDevice only_a_launch_computes_and_only_once,
    OnDevice a_captured_operator_runs_in_each_replay,
}

/// It allows for a device that computes in half precision.
const TOLERANCE: f32 = 5e-3;

fn store(rig: &Rig, address: *mut u8, values: &[f32]) -> Outcome {
    let kind = rig.kind(CopyKind::HostToDevice)?;
    // SAFETY: the tests pass idle memory of the rig's that holds as many values.
    Ok(unsafe { rig.hal.memcpy(address, values.as_ptr().cast(), size_of_val(values), kind) }?)
}

/// A matrix of 2 by 2 in new memory.
fn matrix(rig: &Rig, values: [f32; 4]) -> Made<RawTensor<'static>> {
    let data = rig.device(size_of_val(&values))?;
    store(rig, data, &values)?;
    Ok(RawTensor { data_type: DataType::FLOAT, shape: &[2, 2], strides: &[2, 1], data })
}

fn first_row(matrix: RawTensor<'static>) -> RawTensor<'static> {
    RawTensor { shape: &[2], strides: &[1], ..matrix }
}

fn prepare(
    rig: &Rig,
    operation: Operation,
    mut then: impl FnMut(&mut dyn Executor),
) -> HalResult<()> {
    // SAFETY: the rig keeps the memory of the tensors.
    unsafe { rig.hal.operators().prepare_operator(&operation, &mut then) }
}

fn launch(rig: &Rig, executor: &mut dyn Executor, stream: Option<RawStream>) -> Outcome {
    // It is not filled, which a capture would refuse.
    let workspace = rig.hal.malloc(executor.workspace_size().max(1), Default::default())?;
    // SAFETY: the rig keeps the stream and all the memory.
    Ok(unsafe { executor.launch(rig.keep(Object::Device, workspace).as_ptr(), stream) }?)
}

fn queue(rig: &Rig, operation: Operation, stream: Option<RawStream>) -> Outcome {
    let mut outcome = Err(failed("the first phase gave no executor"));
    prepare(rig, operation, |executor| outcome = launch(rig, executor, stream))?;
    outcome
}

fn words(rig: &Rig, matrix: RawTensor) -> Made<Vec<[u8; 4]>> {
    Ok(rig.read(matrix.data, 16)?.as_chunks().0.to_vec())
}

fn expect(rig: &Rig, what: &str, matrix: RawTensor, expected: [f32; 4]) -> Outcome {
    let found: Vec<_> = words(rig, matrix)?.into_iter().map(f32::from_ne_bytes).collect();
    let is_close = found.iter().zip(expected).all(|(it, wanted)| (it - wanted).abs() < TOLERANCE);
    ensure(is_close, &format!("{what} gave {found:?}, and not {expected:?}"))
}

/// Runs each operation, and compares `output` after it.
fn check(rig: &Rig, output: RawTensor, cases: &[(Operation, [f32; 4])]) -> Outcome {
    let stream = rig.stream()?;
    cases.iter().try_for_each(|&(operation, expected)| {
        queue(rig, operation, stream)?;
        rig.synchronize(stream)?;
        expect(rig, operation.name(), output, expected)
    })
}

fn elementwise_operators_give_their_values(rig: &Rig) -> Outcome {
    let (input, output) = (matrix(rig, [-1.0, 0.0, 1.0, 2.0])?, matrix(rig, [0.0; 4])?);
    let (left, right) = (input, first_row(matrix(rig, [2.0, 4.0, 0.0, 0.0])?));
    let cases = [
        (Operation::Add { left, right, output }, [1.0, 4.0, 3.0, 6.0]),
        (Operation::AddAssign { target: output, term: right }, [3.0, 8.0, 5.0, 10.0]),
        (Operation::Sub { left, right, output }, [-3.0, -4.0, -1.0, -2.0]),
        (Operation::Mul { left, right, output }, [-2.0, 0.0, 2.0, 8.0]),
        (Operation::Div { left, right, output }, [-0.5, 0.0, 0.5, 0.5]),
        (Operation::Relu { input, output }, [0.0, 0.0, 1.0, 2.0]),
        (Operation::Gelu { input, output }, [-0.1587, 0.0, 0.8413, 1.9545]),
        (Operation::Silu { input, output }, [-0.2689, 0.0, 0.7311, 1.7616]),
        (Operation::Sigmoid { input, output }, [0.2689, 0.5, 0.7311, 0.8808]),
        (Operation::Tanh { input, output }, [-0.7616, 0.0, 0.7616, 0.9640]),
    ];
    check(rig, output, &cases)?;

    let output = RawTensor { data_type: DataType::INT32, ..output };
    queue(rig, Operation::Cast { input, output }, None)?;
    rig.synchronize(None)?;
    equal(words(rig, output)?, [-1, 0, 1, 2].map(i32::to_ne_bytes).to_vec())
}

/// It is in half precision, which the matrix unit of every chip takes.
fn a_product_reads_a_transposed_view(rig: &Rig) -> Outcome {
    let half = || Made::Ok(RawTensor { data_type: DataType::FLOAT16, ..matrix(rig, [0.0; 4])? });
    let (floats, left, product) = (matrix(rig, [1.0, 2.0, 3.0, 4.0])?, half()?, half()?);
    let (right, stream) = (RawTensor { strides: &[1, 2], ..left }, rig.stream()?);
    queue(rig, Operation::Cast { input: floats, output: left }, stream)?;
    queue(rig, Operation::Matmul { left, right, output: product }, stream)?;
    queue(rig, Operation::Cast { input: product, output: floats }, stream)?;
    rig.synchronize(stream)?;
    expect(rig, "the product", floats, [5.0, 11.0, 11.0, 25.0])
}

fn softmax_and_the_norms_work_on_rows(rig: &Rig) -> Outcome {
    let (input, output) = (matrix(rig, [3.0, 4.0, 1.0, -1.0])?, matrix(rig, [0.0; 4])?);
    let weight = first_row(matrix(rig, [1.0, 2.0, 0.0, 0.0])?);
    let (bias, epsilon) = (first_row(matrix(rig, [10.0, 20.0, 0.0, 0.0])?), 1e-6);
    let scales = RawTensor { shape: &[2, 1], strides: &[1, 1], ..matrix(rig, [0.0; 4])? };
    let cases = [
        (Operation::Softmax { input, dim: 1, output }, [0.2689, 0.7311, 0.8808, 0.1192]),
        (Operation::LayerNorm { input, weight, bias, epsilon, output }, [9.0, 22.0, 11.0, 18.0]),
        (
            Operation::RmsNorm { input, weight, epsilon, output, scales },
            [0.8485, 2.2627, 1.0, -2.0],
        ),
    ];
    check(rig, output, &cases)
}

fn an_output_keeps_its_gaps(rig: &Rig) -> Outcome {
    let (input, whole) = (first_row(matrix(rig, [1.0, 2.0, 0.0, 0.0])?), matrix(rig, [7.0; 4])?);
    let output = RawTensor { shape: &[2], strides: &[2], ..whole };
    check(rig, whole, &[(Operation::Relu { input, output }, [1.0, 7.0, 2.0, 7.0])])
}

fn a_wrong_shape_is_refused(rig: &Rig) -> Outcome {
    let (left, output) = (matrix(rig, [0.0; 4])?, matrix(rig, [0.0; 4])?);
    let (right, mut has_executor) = (RawTensor { shape: &[3], strides: &[1], ..left }, false);
    let result = prepare(rig, Operation::Mul { left, right, output }, |_| has_executor = true);
    refused(result, AclCode::NN_PARAM_INVALID)?;
    ensure(!has_executor, "a first phase that failed gave an executor")
}

fn only_a_launch_computes_and_only_once(rig: &Rig) -> Outcome {
    let (target, term) = (matrix(rig, [0.0; 4])?, matrix(rig, [1.0; 4])?);
    let (increment, mut launches) = (Operation::AddAssign { target, term }, Vec::new());
    prepare(rig, increment, |_| ())?;
    prepare(rig, increment, |it| launches.extend([(); 2].map(|()| launch(rig, it, None).is_ok())))?;
    equal(launches, vec![true, false])?;
    rig.synchronize(None)?;
    expect(rig, "one increment", target, [1.0; 4])
}

fn a_captured_operator_runs_in_each_replay(rig: &Rig) -> Outcome {
    let (target, term) = (matrix(rig, [0.0; 4])?, matrix(rig, [1.0; 4])?);
    let (graphs, increment) = (rig.hal.graphs(), Operation::AddAssign { target, term });
    let stream = rig.stream()?.ok_or_else(|| failed("the rig made no stream"))?;
    // A backend with no operators is skipped before a capture is open.
    prepare(rig, increment, |_| ())?;
    // SAFETY: the rig keeps the stream and the memory, and destroys the graph before them.
    let graph = unsafe {
        if_chip_has("aclmdlRICaptureBegin", graphs.begin_capture(stream, CaptureMode::Relaxed))?;
        queue(rig, increment, Some(stream))?;
        rig.keep(Object::Graph, graphs.end_capture(stream)?)
    };
    for (value, total) in [(2.0, 2.0), (3.0, 5.0)] {
        store(rig, term.data, &[value; 4])?;
        // SAFETY: the rig keeps both.
        unsafe { graphs.launch_graph(graph, stream) }?;
        rig.synchronize(Some(stream))?;
        expect(rig, "a replay", target, [total; 4])?;
    }
    Ok(())
}
