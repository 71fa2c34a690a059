//! A client that comes back with its state.

use kith_crypto::noise::SecretKey;
use kith_discovery::client::{Discovery, Outcome};
use kith_discovery::table::{Mode, Scope, TableInfo};
use kith_wire::Code;

use crate::support::{Run, Service, Sparse, discovery, table_info, user, users};

fn full() -> Service {
    Service::new(table_info(0, true, 0), &[(user(1), Some(b"")), (user(2), Some(b""))])
}

fn changes_since(day: u32) -> TableInfo {
    TableInfo { scope: Scope::ChangedSince { day }, ..full().info }
}

fn look_up(service: &Service, contacts: u64, state: Option<&[u8]>) -> (Outcome, Vec<Run>) {
    let mut client = discovery(users(0..contacts), state, 5);
    let runs = service.run_all(&mut client, 6);
    (client.finish().unwrap(), runs)
}

fn charges(runs: &[Run]) -> Vec<u64> {
    runs.iter().map(|run| run.seen[0].charged).collect()
}

#[test]
fn quota_is_charged_by_the_class_for_new_contacts_only_and_by_the_answers_when_plain() {
    let (first, runs) = look_up(&full(), 9, None);
    assert_eq!((charges(&runs), first.quota_left), (vec![16], Some(99)));
    assert_eq!(charges(&look_up(&full(), 11, Some(&first.state)).1), [0, 4]);
    let (_, plain) = look_up(&Service::new(table_info(0, false, 0), &[]), 9, None);
    assert_eq!(charges(&plain), [plain[0].terms().grid.answers() as u64]);
}

#[test]
fn a_sync_looks_the_same_whoever_joined_or_left() {
    let state = look_up(&full(), 8, None).0.state;
    let (quiet, quiet_runs) = look_up(&Service::new(changes_since(20_000), &[]), 8, Some(&state));
    let changes = [(user(0), Some(&b""[..])), (user(1), None), (user(5), None), (user(7), Some(b""))];
    let (busy, busy_runs) = look_up(&Service::new(changes_since(20_000), &changes), 8, Some(&state));
    assert_eq!((quiet.matches.len(), quiet.joined.len(), quiet.left.len()), (2, 0, 0));
    assert_eq!((busy.matches.len(), busy.joined, busy.left), (3, users([0, 7]), users([1])));
    assert!(busy_runs.iter().map(Run::sizes).eq(quiet_runs.iter().map(Run::sizes)));
}

#[test]
fn a_table_of_changes_that_leaves_a_gap_is_refused() {
    let state = look_up(&full(), 4, None).0.state;
    let another_history = TableInfo { history: [9; 16], ..changes_since(19_000) };
    for (info, state) in
        [(changes_since(20_001), Some(&state[..])), (another_history, Some(&state)), (changes_since(0), None)]
    {
        let run = Service::new(info, &[]).run(&mut discovery(users(0..4), state, 1), 1);
        assert_eq!(run.results[0].as_ref().unwrap_err().code, Code::Misbehaved);
    }
}

#[test]
fn a_damaged_or_foreign_state_means_a_full_lookup() {
    let state = look_up(&Service::new(table_info(0, true, 0), &[]), 4, None).0.state;
    let flipped = |place: usize| [&state[..place], &[!state[place]], &state[place + 1..]].concat();
    let foreign = Discovery::new(Vec::new(), SecretKey::from_bytes([1; 32]).public(), None, [0; 16])
        .finish()
        .unwrap()
        .state;
    for state in [flipped(0), flipped(60), state[..state.len() - 1].to_vec(), Vec::new(), foreign] {
        let (outcome, runs) = look_up(&full(), 4, Some(&state));
        assert_eq!((outcome.matches.len(), outcome.joined.len(), charges(&runs)), (2, 0, vec![4]));
    }
}

#[test]
fn a_new_oprf_key_is_noticed_and_old_results_still_say_who_joined() {
    let mut before = Service::new(table_info(0, true, 0), &[]);
    before.info.format.mode = Mode::Blinded { key: [9; 16] };
    let (outcome, runs) = look_up(&full(), 4, Some(&look_up(&before, 4, None).0.state));
    assert_eq!((outcome.joined, charges(&runs)), (users([1, 2]), vec![4]));
}

#[test]
fn a_damaged_record_does_not_show_in_the_next_call() {
    let info = table_info(0, true, 4);
    let next_call = |length_byte_flip: u8| {
        let mut table = Sparse::new(&info, &[(user(1), Some(b"one"))]);
        table.0.values_mut().for_each(|record| record[16 + 7] ^= length_byte_flip);
        let service = Service::with_scans(info, vec![table.clone().into_scan(), table.into_scan()]);
        let first = look_up(&service, 8, None).0;
        (
            first.unchecked,
            look_up(&service, 8, Some(&first.state)).1.iter().map(Run::sizes).collect::<Vec<_>>(),
        )
    };
    let (sound, damaged) = (next_call(0), next_call(0x80));
    assert_eq!((sound.0, damaged.0), (vec![], users([1])));
    assert_eq!(sound.1, damaged.1);
}
