//! Calls of several threads that overlap, and calls that the driver refuses after they were checked.

use aclguard_core::internal::*;
use aclguard_core::{Rule, Site};
use aclguard_hal::{AclCode, CopyKind, RunMode};

const FIRST: Handle = Handle::Raw(0x10);
const SECOND: Handle = Handle::Raw(0x20);
const EVENT: Handle = Handle::Raw(0x30);
const BUFFER: u64 = 0x1000;
const ALLOCATE: Call = Call::Allocate { family: Family::Device, size: Some(64), padded: true };
const FREE: Call =
    Call::Free { family: Family::Device, pointer: Pointer::at(BUFFER), synchronize: false };
const REFUSED: Outcome = Outcome::Failed(AclCode::RT_INTERNAL_ERROR);

const fn fill(stream: Handle) -> Call<'static> {
    Call::Fill(FillCall {
        dst: Pointer::at(BUFFER),
        dest_max: Some(64),
        count: Some(64),
        stream: Some(stream),
    })
}

const fn record(stream: Handle) -> Call<'static> {
    Call::RecordEvent { event: EVENT, stream, form: EventCallForm::Basic }
}

const fn wait(stream: Handle) -> Call<'static> {
    Call::WaitEvent { event: EVENT, stream, form: EventCallForm::Basic }
}

const fn sync(stream: Handle) -> Call<'static> {
    Call::SynchronizeStream(stream, FOREVER)
}

struct Fixture(Validator<'static>);

impl Fixture {
    /// Two threads, two streams, an event and a buffer, with errors refused.
    fn new() -> Self {
        Self::in_mode(RunMode::Host)
    }

    fn in_mode(run_mode: RunMode) -> Self {
        let settings = Settings { chip: None, devices: 1, run_mode, policy: Policy::Refuse };
        let mut fixture = Self(Validator::new(settings, Lent::growing()));
        fixture.make(&[Call::Init(ConfigFile::None), Call::SetDevice(Some(0))]);
        let creations = [
            (Call::SetDevice(Some(0)), 0),
            (Call::CreateStream { flags: None }, 0x10),
            (Call::CreateStream { flags: None }, 0x20),
        ];
        for (call, raw) in creations
            .into_iter()
            .chain([(Call::CreateEvent(EventCreation::Plain), 0x30), (ALLOCATE, BUFFER)])
        {
            let ticket = fixture.begin(2, call).unwrap();
            fixture.finish(ticket, Outcome::Succeeded(raw));
        }
        fixture
    }

    fn begin(&mut self, thread: u64, call: Call<'_>) -> Result<Ticket, Rule> {
        let origin = Origin { thread, site: Site::Token(0), has_failed: false, context: None };
        self.0.begin(&call, origin, &mut |finding| panic!("{finding}")).map_err(|halt| match halt {
            Halt::Misuse(finding) => finding.rule(),
            Halt::Full(full) => panic!("{full}"),
        })
    }

    fn finish(&mut self, ticket: Ticket, outcome: Outcome) {
        self.0.finish(ticket, outcome, &mut |finding| panic!("{finding}"));
    }

    /// Whole calls on thread 1, which must all pass.
    #[track_caller]
    fn make(&mut self, calls: &[Call<'_>]) {
        for &call in calls {
            let ticket = self.begin(1, call).unwrap();
            self.finish(ticket, Outcome::DONE);
        }
    }

    fn fail(&mut self, call: Call<'_>) {
        let ticket = self.begin(1, call).unwrap();
        self.finish(ticket, REFUSED);
    }

    fn refusal(&mut self, call: Call<'_>) -> Option<Rule> {
        self.begin(1, call).err()
    }
}

#[test]
fn of_two_racing_calls_in_progress_the_second_is_refused() {
    let mut fixture = Fixture::new();
    let _in_progress = fixture.begin(2, fill(FIRST)).unwrap();
    assert_eq!(fixture.refusal(fill(SECOND)), Some(Rule::RaceStreams));
    assert_eq!(fixture.refusal(FREE), Some(Rule::FreeInFlight));
}

#[test]
fn a_wait_does_not_prove_a_task_that_the_driver_had_not_accepted() {
    let mut fixture = Fixture::new();
    let task = fixture.begin(2, fill(FIRST)).unwrap();
    fixture.make(&[sync(FIRST)]);
    fixture.finish(task, Outcome::DONE);
    assert_eq!(fixture.refusal(FREE), Some(Rule::FreeInFlight));
}

#[test]
fn a_wait_does_not_prove_what_its_stream_waited_for_later() {
    let mut fixture = Fixture::new();
    let host_wait = fixture.begin(2, sync(SECOND)).unwrap();
    fixture.make(&[fill(FIRST), record(FIRST), wait(SECOND)]);
    fixture.finish(host_wait, Outcome::DONE);
    assert_eq!(fixture.refusal(FREE), Some(Rule::FreeInFlight));
}

#[test]
fn a_wait_still_proves_what_its_stream_waited_for_earlier() {
    let mut fixture = Fixture::new();
    fixture.make(&[fill(FIRST), record(FIRST), wait(SECOND)]);
    let host_wait = fixture.begin(2, sync(SECOND)).unwrap();
    fixture.make(&[record(Handle::Null), wait(SECOND)]);
    fixture.finish(host_wait, Outcome::DONE);
    assert_eq!(fixture.refusal(FREE), None);
}

#[test]
fn an_address_may_be_given_out_again_before_its_free_returns() {
    let mut fixture = Fixture::new();
    let free = fixture.begin(2, FREE).unwrap();
    let allocation = fixture.begin(1, ALLOCATE).unwrap();
    fixture.finish(allocation, Outcome::Succeeded(BUFFER));
    fixture.finish(free, Outcome::DONE);
    fixture.make(&[fill(FIRST)]);
    assert_eq!(fixture.refusal(FREE), Some(Rule::FreeInFlight));
}

#[test]
fn a_task_that_the_driver_refuses_leaves_no_trace_and_hides_nothing() {
    let mut fixture = Fixture::new();
    fixture.make(&[fill(FIRST), record(FIRST), wait(SECOND)]);
    fixture.fail(fill(SECOND));
    assert_eq!(fixture.refusal(FREE), Some(Rule::FreeInFlight));
    fixture.make(&[sync(FIRST), FREE]);
}

#[test]
fn a_record_or_wait_that_the_driver_refuses_orders_nothing() {
    let mut fixture = Fixture::new();
    fixture.make(&[record(FIRST), fill(FIRST)]);
    fixture.fail(record(FIRST));
    fixture.make(&[wait(SECOND), record(FIRST)]);
    fixture.fail(wait(SECOND));
    assert_eq!(fixture.refusal(fill(SECOND)), Some(Rule::RaceStreams));
}

#[test]
fn a_release_that_the_driver_refuses_is_undone() {
    let mut fixture = Fixture::new();
    let releases =
        [FREE, Call::DestroyEvent(EVENT), Call::DestroyStream { stream: FIRST, force: false }];
    releases.into_iter().for_each(|release| fixture.fail(release));
    fixture.make(&[fill(FIRST), record(FIRST), sync(FIRST)]);
    fixture.make(&releases);
    assert_eq!(
        releases.map(|release| fixture.refusal(release)),
        [Rule::FreeInvalid, Rule::HandleStale, Rule::HandleStale].map(Some)
    );
}

#[test]
fn each_kind_of_queued_call_passes_and_an_unaligned_copy_does_not() {
    const PINNED: u64 = 0x2000;
    let mut fixture = Fixture::new();
    let pinned = Call::Allocate { family: Family::Pinned, size: Some(64), padded: false };
    let ticket = fixture.begin(1, pinned).unwrap();
    fixture.finish(ticket, Outcome::Succeeded(PINNED));
    const OTHER: u64 = 0x3000;
    let ticket = fixture.begin(1, ALLOCATE).unwrap();
    fixture.finish(ticket, Outcome::Succeeded(OTHER));
    let copy = |kind: CopyKind, from, to| {
        Call::Copy(CopyCall {
            dst: Pointer::at(to),
            src: Pointer::at(from),
            shape: Shape::Linear { dest_max: Some(32), count: Some(32) },
            kind: Some(kind as i64),
            stream: Some(FIRST),
        })
    };
    let operands = [Operand { pointer: Pointer::at(BUFFER), size: Some(64), write: true }];
    fixture.make(&[
        copy(CopyKind::HostToDevice, PINNED, BUFFER),
        copy(CopyKind::DeviceToDevice, BUFFER, OTHER),
        copy(CopyKind::DeviceToHost, BUFFER, PINNED),
        fill(FIRST),
        record(FIRST),
        wait(SECOND),
        Call::Launch { stream: SECOND, operands: &operands, kind: None },
        record(SECOND),
        wait(Handle::Null),
        fill(Handle::Null),
        Call::SynchronizeDevice(FOREVER),
    ]);
    let unaligned = copy(CopyKind::DeviceToDevice, BUFFER, OTHER + 32);
    let origin = Origin { thread: 1, site: Site::Token(0), has_failed: false, context: None };
    let mut rules = Vec::new();
    _ = fixture.0.begin(&unaligned, origin, &mut |finding| rules.push(finding.rule()));
    assert_eq!(rules, [Rule::CopyUnaligned]);
}

#[test]
fn an_address_inside_a_buffer_belongs_to_it_and_one_outside_is_unknown() {
    let mut fixture = Fixture::new();
    let at = |address| {
        let (dst, size) = (Pointer::at(address), Some(1));
        Call::Fill(FillCall { dst, dest_max: size, count: size, stream: Some(SECOND) })
    };
    let unknown = Pointer::at(BUFFER + 64);
    let free = Call::Free { family: Family::Device, pointer: unknown, synchronize: false };
    fixture.make(&[fill(FIRST), at(BUFFER - 1), at(BUFFER + 64), free]);
    assert_eq!(fixture.refusal(at(BUFFER + 63)), Some(Rule::RaceStreams));
}

#[test]
fn a_callback_may_use_only_what_is_surely_queued_behind_it() {
    let refusal_in_callback = |queued: &[Call], in_progress: Option<Call>| {
        let mut fixture = Fixture::in_mode(RunMode::Device);
        fixture.make(&[Call::LaunchHostFunc { stream: FIRST, is_null: false }]);
        fixture.make(queued);
        let _ticket = in_progress.map(|call| fixture.begin(2, call).unwrap());
        fixture.make(&[Call::EnterCallback(FIRST)]);
        let bytes = Operand { pointer: Pointer::at(BUFFER), size: Some(64), write: false };
        fixture.refusal(Call::Visit(bytes))
    };
    let (order, race) = ([record(FIRST), wait(SECOND)], Some(Rule::RaceHost));
    assert_eq!(refusal_in_callback(&[fill(FIRST), record(SECOND), wait(FIRST)], None), None);
    assert_eq!(refusal_in_callback(&[order[0], order[1], fill(SECOND)], None), None);
    assert_eq!(refusal_in_callback(&[fill(SECOND), order[0], order[1]], None), race);
    assert_eq!(refusal_in_callback(&order, Some(fill(SECOND))), race);
}
