use aclguard_core::hal::{AclCode, CaptureMode};
use aclguard_core::{DeviceBuffer, Error, Invalid, Result, Rule, Runtime, ShapeError};
use aclguard_hal_mock::MockNpu;
use half::{bf16, f16};

use crate::{assert_clean, broken_rule, line_of, npu, on_every_npu, open};

const MODE: CaptureMode = CaptureMode::Global;
const FAULT: AclCode = AclCode::RT_AICORE_EXCEPTION;
const SQUARE: &[usize] = &[2, 2];

#[track_caller]
fn assert_close(buffer: &DeviceBuffer<'_, f32, MockNpu>, expected: &[f32]) {
    let found = buffer.to_vec().unwrap();
    let is_close = found.iter().zip(expected).all(|(found, wanted)| (found - wanted).abs() < 1e-3);
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

#[track_caller]
fn shape_error<T>(result: Result<T>) -> ShapeError {
    match result.map(drop) {
        Err(Error::Invalid(Invalid::Shape(error))) => error,
        other => panic!("expected a wrong shape, got {other:?}"),
    }
}

fn is_tainted<T>(result: Result<T>) -> bool {
    matches!(result, Err(Error::Device(error)) if error.failed_task().is_some())
}

#[test]
fn each_operator_gives_its_values() -> Result<()> {
    let device = open(&npu(1));
    let (stream, mut out) = (device.stream()?, device.buffer::<f32>(4)?);
    let (x, row) = (device.buffer_from(&[-1.0, 0.0, 1.0, 3.0])?, device.buffer_from(&[2.0, 4.0])?);
    let (x, row, mut operators) = (x.view(SQUARE)?, row.view(&[2])?, stream.operators());
    macro_rules! check {
        ($($operator:ident($($argument:expr),*) = $expected:expr;)*) => {$(
            operators.$operator($($argument,)* &mut out.view_mut(SQUARE)?)?;
            stream.synchronize()?;
            assert_close(&out, &$expected);
        )*};
    }
    check! {
        add(&x, &row) = [1.0, 4.0, 3.0, 7.0];
        sub(&row, &x) = [3.0, 4.0, 1.0, 1.0];
        mul(&x, &row.reshape(&[2, 1])?) = [-2.0, 0.0, 4.0, 12.0];
        div(&x, &row) = [-0.5, 0.0, 0.5, 0.75];
        matmul(&x, &x.transpose(0, 1)?) = [1.0, -1.0, -1.0, 10.0];
        relu(&x) = [0.0, 0.0, 1.0, 3.0];
        gelu(&x) = [-0.1587, 0.0, 0.8413, 2.996];
        silu(&x) = [-0.2689, 0.0, 0.7311, 2.8577];
        sigmoid(&x) = [0.2689, 0.5, 0.7311, 0.9526];
        tanh(&x) = [-0.7616, 0.0, 0.7616, 0.9951];
        softmax(&x, 0) = [0.1192, 0.0474, 0.8808, 0.9526];
        softmax(&x, 1) = [0.2689, 0.7311, 0.1192, 0.8808];
        layer_norm(&x, &row, &row, 0.75) = [1.0, 6.0, 0.4881, 7.0237];
        rms_norm(&x, &row, 0.5) = [-2.0, 0.0, 0.8528, 5.1168];
        rms_norm(&x, &x, 1.25) = [0.5, 0.0, 0.5, 4.5];
        cast(&x.transpose(0, 1)?) = [-1.0, 1.0, 0.0, 3.0];
    }
    operators.add_assign(&mut out.view_mut(SQUARE)?, &row)?;
    stream.synchronize()?;
    assert_close(&out, &[1.0, 5.0, 2.0, 7.0]);
    Ok(())
}

#[test]
fn integers_stay_exact_and_halves_compute() -> Result<()> {
    let device = open(&npu(1));
    let stream = device.stream()?;
    let mut operators = stream.operators();
    let (large, mut sum) = (device.buffer_from(&[(1_i64 << 60) + 1])?, device.buffer(1)?);
    operators.add(&large.view(&[])?, &large.view(&[])?, &mut sum.view_mut(&[])?)?;

    let bytes = device.buffer_from(&[1_u8, 2, 3, 4])?;
    let (mut halves, mut products) = (device.buffer::<f16>(4)?, device.buffer::<f16>(4)?);
    let mut result = device.buffer::<bf16>(4)?;
    operators.cast(&bytes.view(&[4])?, &mut halves.view_mut(&[4])?)?;
    let (rows, square) = (halves.view(&[2, 1, 2])?, halves.view(SQUARE)?);
    operators.matmul(&rows, &square, &mut products.view_mut(&[2, 1, 2])?)?;
    operators.cast(&products.view(&[4])?, &mut result.view_mut(&[4])?)?;
    stream.synchronize()?;
    assert_eq!(sum.to_vec()?, [(1 << 61) + 2]);
    assert_eq!(result.to_vec()?, [7.0, 10.0, 15.0, 22.0].map(bf16::from_f32));
    Ok(())
}

#[test]
fn views_pick_their_elements_and_leave_the_gaps() {
    on_every_npu(|_, device| {
        let (stream, numbers) = (device.stream()?, device.buffer_from(&[0, 1, 2, 3, 4, 5, 6])?);
        let (mut out, mut operators) = (device.buffer_from(&[-1; 9])?, stream.operators());
        let tail = numbers.slice(1..)?;
        let corner = tail.view(&[2, 3])?.narrow(1, 1..)?.transpose(0, 1)?;
        assert_eq!((corner.shape(), corner.strides()), (SQUARE, &[1, 3][..]));
        let repeated = numbers.strided_view(SQUARE, &[0, 5], 1)?;
        let mut target = out.view_mut(&[3, 3])?.narrow(0, 1..)?.narrow(1, ..2)?;
        operators.mul(&corner, &repeated, &mut target)?;
        stream.synchronize()?;
        assert_eq!(out.to_vec()?, [-1, -1, -1, 2, 30, -1, 3, 36, -1]);
        Ok(())
    });
}

#[test]
fn a_view_that_does_not_fit_its_buffer_is_refused() -> Result<()> {
    use ShapeError::*;

    let mut six = open(&npu(1)).buffer::<f32>(6)?;
    assert_eq!(shape_error(six.view(SQUARE)), ElementCount { needed: 4, len: 6 });
    assert_eq!(shape_error(six.view(&[1; 9])), TooManyDimensions { rank: 9 });
    assert_eq!(shape_error(six.strided_view(SQUARE, &[1], 0)), StrideCount { rank: 2, strides: 1 });
    assert_eq!(
        shape_error(six.strided_view(SQUARE, &[3, 1], 2)),
        OutOfBounds { needed: 7, len: 6 }
    );
    for strides in [[1, 1], [0, 1], [1, 0]] {
        assert_eq!(shape_error(six.strided_view_mut(SQUARE, &strides, 0)), Overlap);
    }
    let view = six.view(&[2, 3])?;
    assert_eq!(shape_error(view.transpose(0, 2)), NoDimension { dim: 2, rank: 2 });
    assert_eq!(shape_error(view.transpose(0, 1)?.reshape(&[6])), NotContiguous);
    assert_eq!(shape_error(view.narrow(1, ..2)?.reshape(&[4])), NotContiguous);
    assert_eq!(view.narrow(1, 2..4).err(), Some(Invalid::OutOfRange { len: 3 }.into()));
    assert_eq!(six.view(&[usize::MAX, 2, 0]).err(), Some(Invalid::TooLarge.into()));
    Ok(())
}

#[test]
fn random_views_are_refused_or_copy_exactly_their_elements() -> Result<()> {
    const NUMBERS: [usize; 12] = [0, 1, 1, 2, 2, 3, 3, 4, 7, 12, usize::MAX / 2, usize::MAX];
    let (device, mut random) = (open(&npu(1)), fastrand::Rng::with_seed(1));
    let (stream, source) = (device.stream()?, device.buffer_from(&Vec::from_iter(1..=24))?);
    let (mut operators, mut copied) = (stream.operators(), 0);
    for _ in 0..if cfg!(miri) { 20 } else { 2000 } {
        let rank = random.usize(..4);
        let mut draw = |count| Vec::from_iter((0..count).filter_map(|_| random.choice(NUMBERS)));
        let (shape, strides, offset) = (draw(rank), draw(rank), draw(1)[0]);
        let mut target = device.buffer::<i32>(24)?;
        let Ok(mut output) = target.strided_view_mut(&shape, &strides, offset) else { continue };
        operators.cast(&source.strided_view(&shape, &strides, offset)?, &mut output)?;
        stream.synchronize()?;

        let mut expected = [0; 24];
        for mut rest in 0..shape.iter().product() {
            let mut place = offset;
            for (size, stride) in shape.iter().zip(&strides) {
                (place, rest) = (place + rest % size * stride, rest / size);
            }
            assert_eq!(expected[place], 0, "{shape:?} with {strides:?} overlaps itself");
            (expected[place], copied) = (place as i32 + 1, copied + 1);
        }
        assert_eq!(target.to_vec()?, expected, "{shape:?}, {strides:?}, {offset}");
    }
    assert!(copied > 0);
    Ok(())
}

#[test]
fn a_wrong_shape_says_why_and_reaches_no_backend() -> Result<()> {
    let npu = npu(1);
    let device = open(&npu);
    let (stream, six, mut out) = (device.stream()?, device.buffer::<f32>(6)?, device.buffer(6)?);
    let (wide, tall, flat) = (six.view(&[2, 3])?, six.view(&[3, 2])?, six.view(&[6])?);
    let (mut operators, mut out) = (stream.operators(), out.view_mut(&[2, 3])?);
    let (three, calls) = (flat.narrow(0, ..3)?, npu.stats().calls);
    let refusals = [
        operators.add(&wide, &tall, &mut out),
        operators.relu(&tall, &mut out),
        operators.cast(&flat, &mut out),
        operators.add_assign(&mut out, &six.view(&[2, 1, 3])?),
        operators.matmul(&wide, &wide, &mut out),
        operators.matmul(&wide, &tall, &mut out),
        operators.matmul(&wide, &three, &mut out),
        operators.softmax(&wide, 2, &mut out),
        operators.rms_norm(&wide, &flat, 0.1, &mut out),
        operators.rms_norm(&flat, &wide, 0.1, &mut out),
        operators.layer_norm(&wide, &three, &flat, 0.1, &mut out),
    ];
    let reasons = [
        "the operands have the sizes 2 and 3 in dimension 0 of the result; they must be equal, or one must be 1",
        "`output` has the size 2 in dimension 0, and needs 3",
        "`output` has rank 2, and needs 1",
        "`target` has rank 2, and needs 3",
        "`left` has 3 columns, so `right` needs as many rows, and has 2",
        "`output` has the size 3 in dimension 1, and needs 2",
        "`right` has rank 1, and needs at least 2",
        "a tensor of rank 2 has no dimension 2",
        "`weight` has the size 6 in dimension 0, and needs 3",
        "`input` has rank 1, and needs at least 2",
        "`bias` has the size 6 in dimension 0, and needs 3",
    ];
    assert_eq!(refusals.map(|it| it.unwrap_err().to_string()), reasons);

    let foreign = open(&crate::npu(1)).buffer::<f32>(6)?;
    assert_eq!(
        operators.relu(&foreign.view(&[2, 3])?, &mut out),
        Err(Invalid::OtherRuntime.into())
    );
    operators.rms_norm(&wide.narrow(0, ..0)?, &three, 0.1, &mut out.narrow(0, 2..)?)?;
    assert_eq!(npu.stats().calls, calls);
    Ok(())
}

#[test]
fn an_operator_races_like_any_task() {
    on_every_npu(|_, device| {
        let (first, second, mut done) = (device.stream()?, device.stream()?, device.event()?);
        let (x, mut y) = (device.buffer_from(&[-1, 2])?, device.buffer(4)?);
        let mut z = device.buffer(2)?;
        let [mut low, mut high] = y.split_at_mut(2)?;
        first.operators().relu(&x.view(&[2])?, &mut low.view_mut(&[2])?)?;
        second.operators().cast(&x.view(&[2])?, &mut high.view_mut(&[2])?)?;
        assert_eq!(broken_rule(low.to_vec()), Rule::RaceHost);

        let (low, high, mut sum) = (low.view(&[2])?, high.view(&[2])?, z.view_mut(&[2])?);
        let (early, line) = (second.operators().add(&low, &high, &mut sum), line!());
        let Err(Error::Misuse(race)) = early else { panic!("{early:?}") };
        assert_eq!((race.rule(), line_of(race.site())), (Rule::RaceStreams, line));
        first.record(&mut done)?;
        second.wait(&done)?;
        second.operators().add(&low, &high, &mut sum)?;
        second.synchronize()?;
        assert_eq!(z.to_vec()?, [-1, 4]);
        Ok(())
    });
}

#[test]
fn the_workspace_is_reused_and_outlives_its_tasks() {
    on_every_npu(|npu, device| {
        let (stream, one, mut sum) =
            (device.stream()?, device.buffer_from(&[1])?, device.buffer(1)?);
        let mut operators = stream.operators();
        for _ in 0..3 {
            operators.add_assign(&mut sum.view_mut(&[1])?, &one.view(&[1])?)?;
        }
        drop(operators);
        assert_eq!(npu.stats().live.allocations, 3);
        stream.synchronize()?;
        assert_eq!((sum.to_vec()?, npu.stats().live.allocations), (vec![3], 2));
        Ok(())
    });
}

#[test]
fn a_capture_replays_operators_and_keeps_their_memory() {
    on_every_npu(|npu, device| {
        let (mut stream, mut x, mut y) = (device.stream()?, device.buffer(2)?, device.buffer(2)?);
        let (mut graph, ()) = device.capture(MODE, [&mut stream], |[it]| {
            let (weight, mut normed) = (device.buffer_from(&[1.0, 2.0])?, device.buffer(2)?);
            let (mut operators, mut normed) = (it.operators(), normed.view_mut(&[1, 2])?);
            operators.rms_norm(&x.view(&[1, 2])?, &weight.view(&[2])?, 0.0, &mut normed)?;
            operators.relu(&normed, &mut y.view_mut(&[1, 2])?)
        })?;
        for (input, output) in [([3.0, -3.0], [1.0, 0.0]), ([-5.0, 5.0], [0.0, 2.0])] {
            x.copy_from_slice(&input)?;
            graph.launch(&stream)?;
            assert_eq!(broken_rule(x.copy_from_slice(&input)), Rule::RaceHost);
            stream.synchronize()?;
            assert_close(&y, &output);
        }
        assert_eq!(npu.stats().live.allocations, 6);
        drop(graph);
        stream.synchronize()?;
        assert_eq!(npu.stats().live.allocations, 2);
        Ok(())
    });
}

#[test]
fn an_update_replaces_an_operator_and_its_workspace() {
    on_every_npu(|npu, device| {
        let (mut stream, x, mut y) =
            (device.stream()?, device.buffer_from(&[3])?, device.buffer(1)?);
        let x = x.view(&[1])?;
        let (mut graph, mut group) = device.capture(MODE, [&mut stream], |[it]| {
            it.group(|kernels| kernels.operators().add(&x, &x, &mut y.view_mut(&[1])?))
        })?;
        graph.run(&stream)?;
        assert_eq!(y.to_vec()?, [6]);
        group.update(&mut stream, |it| it.operators().mul(&x, &x, &mut y.view_mut(&[1])?))?;
        graph.run(&stream)?;
        assert_eq!((y.to_vec()?, npu.stats().live.allocations), (vec![9], 3));
        Ok(())
    });
}

#[test]
fn a_failure_taints_what_follows_until_a_good_operator_overwrites_it() {
    on_every_npu(|npu, device| {
        let (stream, x) = (device.stream()?, device.buffer_from(&[1.0, 1.0])?);
        let (mut y, mut z) = (device.buffer::<f32>(2)?, device.buffer(2)?);
        let (mut operators, x) = (stream.operators(), x.view(&[2])?);
        npu.fail_task(1, FAULT).unwrap();
        operators.rms_norm(&x, &x, 0.0, &mut y.view_mut(&[2])?)?;
        assert!(stream.synchronize().is_err());
        operators.relu(&y.view(&[2])?, &mut z.view_mut(&[2])?)?;
        operators.add_assign(&mut y.view_mut(&[2])?, &x)?;
        stream.synchronize()?;
        assert!(is_tainted(y.to_vec()) && is_tainted(z.to_vec()));

        operators.rms_norm(&x, &x, 0.0, &mut z.view_mut(&[2])?)?;
        stream.synchronize()?;
        assert_close(&z, &[1.0, 1.0]);
        Ok(())
    });
}

#[test]
fn an_output_with_gaps_neither_cleans_nor_spreads_their_taint() {
    on_every_npu(|npu, device| {
        let (stream, x, mut y) =
            (device.stream()?, device.buffer_from(&[5, 6])?, device.buffer(4)?);
        let (mut operators, x) = (stream.operators(), x.view(&[2])?);
        npu.fail_task(1, FAULT).unwrap();
        stream.fill(&mut y.slice_mut(1..2)?, 0)?;
        assert!(stream.synchronize().is_err());
        operators.relu(&x, &mut y.strided_view_mut(&[2], &[2], 0)?)?;
        stream.synchronize()?;
        assert!(is_tainted(y.slice(1..2)?.to_vec()));
        assert_eq!((y.slice(..1)?.to_vec()?, y.slice(2..)?.to_vec()?), (vec![5], vec![6, 0]));

        npu.fail_task(1, FAULT).unwrap();
        operators.relu(&x, &mut y.strided_view_mut(&[2], &[2], 0)?)?;
        assert!(stream.synchronize().is_err());
        assert!(is_tainted(y.slice(2..3)?.to_vec()));
        assert_eq!(y.slice(3..)?.to_vec()?, [0]);
        Ok(())
    });
}

#[test]
fn a_failure_of_any_call_is_reported_and_leaks_nothing() {
    for nth in 1.. {
        let npu = npu(1);
        let attempt = || {
            let device = open(&npu);
            let (stream, x, mut y) =
                (device.stream()?, device.buffer_from(&[2.0])?, device.buffer(1)?);
            let (mut operators, x) = (stream.operators(), x.view(&[1])?);
            npu.fail_any_call(nth, AclCode::RT_INTERNAL_ERROR).unwrap();
            let before = npu.stats().calls;
            let result = operators.rms_norm(&x, &x, 0.0, &mut y.view_mut(&[1])?);
            if npu.stats().calls - before < nth {
                return result.map(|()| false);
            }
            assert!(
                matches!(result, Err(Error::Device(it)) if it.code() == AclCode::RT_INTERNAL_ERROR)
            );
            _ = stream.synchronize();
            operators.rms_norm(&x, &x, 0.0, &mut y.view_mut(&[1])?)?;
            stream.synchronize()?;
            assert_close(&y, &[2.0]);
            Ok(true)
        };
        if !attempt().unwrap() {
            return assert!(nth > 4, "two allocations and two phases can fail");
        }
        assert_clean(&npu);
    }
}

#[test]
fn fixed_storage_serves_a_long_series_and_a_long_capture() -> Result<()> {
    let (npu, mut storage) =
        (npu(1), aclguard_core::storage! { buffers: 4, graphs: 1, captured: 64 });
    let device = Runtime::with_storage(&npu, &mut storage)?.device(0)?;
    let (mut stream, one, mut sum) =
        (device.stream()?, device.buffer_from(&[1])?, device.buffer(1)?);
    let (one, mut total) = (one.view(&[1])?, sum.view_mut(&[1])?);
    let mut operators = stream.operators();
    (0..40).try_for_each(|_| operators.add_assign(&mut total, &one))?;
    stream.synchronize()?;
    drop(operators);
    let (mut graph, ()) = device.capture(MODE, [&mut stream], |[it]| {
        let mut operators = it.operators();
        (0..20).try_for_each(|_| operators.add_assign(&mut total, &one))
    })?;
    graph.run(&stream)?;
    assert_eq!(sum.to_vec()?, [60]);
    Ok(())
}
