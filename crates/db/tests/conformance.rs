//! What every database has to do. Each case runs on each back end, in a database of its own.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test, in helpers too")]

use std::assert_matches;
use std::path::Path;
use std::sync::Barrier;
use std::thread;

use sellout_contract::Service;
use sellout_db::{Db, Error, Location, Result, Rows, Schema, Tx, Wanted, row};
use sellout_testbed::{Database, MySql, Postgres, create_database, mysql, psql};
use tempfile::TempDir;

const FIRST: &str = "
-- A comment may hold a ; or a ?.
CREATE TABLE {piles} (
    shelf NAME NOT NULL,
    slot BIGINT NOT NULL,
    amount BIGINT NOT NULL CHECK (amount >= 0),
    label TEXT,
    PRIMARY KEY (shelf, slot)
) CLUSTERED;

CREATE INDEX piles_in_use ON {piles} (slot) WHERE amount > 0;
";
const SECOND: &str = "
CREATE TABLE {notes} (
    id BIGINT PRIMARY KEY,
    body TEXT NOT NULL
) TRANSIENT;
";
const OLDER: Schema = Schema { service: Service::Stock, migrations: &[&[FIRST]] };
const NEWER: Schema = Schema { service: Service::Stock, migrations: &[&[FIRST], &[SECOND]] };

row! {
    struct Pile in "piles" {
        shelf: String, slot: i64;
        amount: i64,
        label: Option<String>,
    }
}

row! {
    struct Amount in "piles" {
        shelf: String, slot: i64;
        amount: i64,
    }
}

fn pile(shelf: &str, slot: i64, amount: i64) -> Pile {
    Pile { shelf: shelf.to_owned(), slot, amount, label: None }
}

fn amount(amount: i64) -> Amount {
    Amount { shelf: "a".to_owned(), slot: 1, amount }
}

/// Has one pile of 10, on shelf `a` in slot 1.
fn stocked(location: &Location) -> Db {
    let db = Db::new(location, OLDER);
    db.migrate().unwrap();
    write(&db, |tx| tx.insert([&pile("a", 1, 10)])).unwrap();
    db
}

fn write<T>(db: &Db, work: impl FnOnce(&mut Tx<'_>) -> Result<T>) -> Result<T> {
    db.writer().unwrap().transaction(work)
}

fn read<T: Send + 'static>(db: &Db, work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(db.read(work))
}

fn all(tx: &mut Tx<'_>) -> Result<Vec<Pile>> {
    tx.select("ORDER BY shelf, slot", &[])
}

fn keys_compare_and_sort_byte_for_byte(location: &Location) {
    let db = stocked(location);
    let mut piles: Vec<_> = ["A", "a ", "ä", "🎟", "🎫", "it's", "B", "007", "7", "NULL", "{\"x\",?}'\\"]
        .map(|shelf| pile(shelf, 1, 1))
        .into();
    piles[0].label = Some("é\n\"".repeat(100_000));
    piles.extend([pile("a", i64::MIN, i64::MAX), pile("a", i64::MAX, 0)]);
    write(&db, |tx| tx.insert(&piles)).unwrap();

    piles.push(pile("a", 1, 10));
    piles.sort_by(|a, b| (&a.shelf, a.slot).cmp(&(&b.shelf, b.slot)));
    assert_eq!(read(&db, all).unwrap(), piles);
    for wanted in &piles {
        let found: Rows<Pile> = write(&db, |tx| tx.lock([(wanted.shelf.clone(), wanted.slot)])).unwrap();
        assert_eq!(Vec::from_iter(found.iter()), [wanted]);
    }
    let by_prefix: Rows<Pile> = read(&db, |tx| tx.find(["a", "a", "b"].map(str::to_owned))).unwrap();
    assert_eq!(by_prefix.iter().map(|pile| pile.slot).collect::<Vec<_>>(), [i64::MIN, 1, i64::MAX]);
}

fn a_large_batch_is_inserted_updated_and_seen_in_its_own_transaction(location: &Location) {
    let sum = write(&stocked(location), |tx| {
        tx.insert(&(0..40_000).map(|slot| pile("b", slot, 1)).collect::<Vec<_>>())?;
        let mut piles: Rows<Pile> = tx.lock((0..20_000).map(|slot| ("b".to_owned(), slot * 2)))?;
        (0..20_000).for_each(|slot| piles.get_mut(&("b".to_owned(), slot * 2)).unwrap().amount = 2);
        piles.put(pile("c", 0, 5));
        piles.save(tx)?;
        tx.add([&amount(-3)])?;
        tx.delete::<Pile>(&(0..1000).map(|slot| ("b".to_owned(), slot * 2 + 1)).collect::<Vec<_>>())?;
        tx.query::<(i64,)>(
            "SELECT CAST(SUM(amount) AS BIGINT) FROM {piles} WHERE slot >= ? AND shelf <> ?",
            &[&0, &"z".to_owned()],
        )
    });
    assert_eq!(sum.unwrap(), [(59_012,)]);
}

fn each_row_of_a_batch_gets_its_own_values(location: &Location) {
    let (db, shelves) = (stocked(location), ["b", "B", "b ", "it's\\"]);
    let mut piles: Vec<_> = (0..300).map(|slot| pile(shelves[slot as usize % 4], slot / 4, 0)).collect();
    write(&db, |tx| tx.insert(&piles)).unwrap();
    for (pile, number) in piles.iter_mut().zip(0..) {
        (pile.amount, pile.label) = (number % 7, (number % 3 > 0).then(|| pile.shelf.repeat(2000) + "🎟"));
    }
    write(&db, |tx| tx.update(&piles).and_then(|()| tx.update(&piles))).unwrap();

    let stored: Rows<Pile> = read(&db, move |tx| tx.find(shelves.map(str::to_owned))).unwrap();
    assert!(stored.into_iter().eq(Rows::from_iter(piles)));
}

fn finds_that_go_together_each_get_their_own_rows(location: &Location) {
    let found = write(&stocked(location), |tx| {
        tx.insert(&(0..700).map(|slot| pile("b", slot, 1)).collect::<Vec<_>>())?;
        tx.execute("DELETE FROM {piles} WHERE slot > ?", &[&649])?;
        let mut many = Wanted::<Pile, _>::new((0..700).map(|slot| ("b".to_owned(), slot)));
        let (mut none, mut one) = (Wanted::<Pile, String>::new([]), Wanted::<Amount, _>::new(["a".to_owned()]));
        tx.find_together([many.lookup(), none.lookup(), one.lookup()])?;
        Ok((many.found().iter().count(), none.found().iter().count(), Vec::from_iter(one.found())))
    });
    assert_eq!(found.unwrap(), (650, 0, vec![amount(10)]));
}

fn a_deadlock_is_a_conflict(location: &Location) {
    let (db, both_hold_one) = (stocked(location), Barrier::new(2));
    write(&db, |tx| tx.insert([&pile("a", 2, 0)])).unwrap();
    let lock = |slots: [i64; 2]| {
        write(&db, |tx| {
            tx.lock::<Pile, _>([("a".to_owned(), slots[0])])?;
            db.is_shared().then(|| both_hold_one.wait());
            tx.lock::<Pile, _>([("a".to_owned(), slots[1])]).map(drop)
        })
    };
    let outcomes = thread::scope(|threads| {
        [[1, 2], [2, 1]].map(|slots| threads.spawn(move || lock(slots))).map(|thread| thread.join().unwrap())
    });
    let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert_matches!((db.is_shared(), &failures[..]), (false, []) | (true, [Error::Conflict(_)]));
}

fn a_failure_saves_nothing_and_says_what_to_do_next(location: &Location) {
    let db = stocked(location);
    let mut connection = db.writer().unwrap();
    let mut attempt = |fault: &dyn Fn(&mut Tx<'_>) -> Result<()>| {
        let outcome = connection.transaction(|tx| {
            tx.insert([&pile("before", 0, 0)])?;
            fault(tx)?;
            tx.insert([&pile("after", 0, 0)])
        });
        assert!(connection.is_sound());
        assert_eq!(connection.transaction(all).unwrap(), [pile("a", 1, 10)]);
        outcome.unwrap_err()
    };
    assert_matches!(attempt(&|tx| tx.insert([&pile("a", 1, 0)])), Error::Conflict(_));
    assert_matches!(attempt(&|tx| tx.update([&pile("gone", 1, 0)])), Error::Conflict(_));
    assert_matches!(attempt(&|tx| tx.delete::<Pile>(&[("gone".to_owned(), 1)])), Error::Conflict(_));
    assert_matches!(attempt(&|tx| tx.execute("UPDATE {piles} SET amount = -1", &[])), Error::Rejected(_));
    assert_matches!(attempt(&|tx| tx.add([&amount(-11)])), Error::Rejected(_));
    assert_matches!(attempt(&|tx| tx.add([&amount(i64::MAX)])), Error::Rejected(_));
    assert_matches!(attempt(&|tx| tx.query::<(i64,)>("SELECT shelf FROM {piles}", &[]).map(drop)), Error::Rejected(_));
}

fn a_read_sees_one_snapshot_and_cannot_write(location: &Location) {
    let db = stocked(location);
    let other = db.clone();
    let (before, after) = read(&db, move |tx| {
        let before = all(tx)?;
        write(&other, |tx| tx.add([&amount(1)]))?;
        Ok((before, all(tx)?))
    })
    .unwrap();
    assert_eq!(before, after);
    assert!(read(&db, |tx| tx.add([&amount(1)])).is_err());
    assert_eq!(read(&db, all).unwrap(), [pile("a", 1, 11)]);
}

/// Two writers each read the pile and store one less. `between` runs after the read.
fn take_two_at_once(db: &Db, locks: bool, between: impl Fn() + Sync) -> i64 {
    let take = || {
        let taken = write(db, |tx| {
            let key = ("a".to_owned(), 1);
            let mut piles: Rows<Amount> = if locks { tx.lock([key.clone()]) } else { tx.find([key.clone()]) }?;
            between();
            piles.get_mut(&key).unwrap().amount -= 1;
            piles.save(tx)
        });
        taken.unwrap();
    };
    thread::scope(|threads| drop([threads.spawn(take), threads.spawn(take)]));
    read(db, all).unwrap()[0].amount
}

fn a_lock_prevents_a_lost_update(location: &Location) {
    let db = stocked(location);
    assert_eq!(take_two_at_once(&db, true, || thread::sleep(std::time::Duration::from_millis(200))), 8);

    // The control: where writers can overlap, the same race without the lock loses one of the two.
    if db.is_shared() {
        let both_have_read = Barrier::new(2);
        assert_eq!(take_two_at_once(&db, false, || _ = both_have_read.wait()), 7);
    }
}

fn migrations_keep_the_data_run_once_and_never_go_back(location: &Location) {
    let (older, newer) = (stocked(location), Db::new(location, NEWER));
    thread::scope(|threads| (0..4).for_each(|_| _ = threads.spawn(|| newer.migrate().unwrap())));

    write(&newer, |tx| tx.execute("INSERT INTO {notes} VALUES (1, 'new')", &[])).unwrap();
    assert_eq!(read(&newer, all).unwrap(), [pile("a", 1, 10)]);
    for refusal in [older.check(), older.migrate()] {
        assert_matches!(refusal, Err(Error::TooNew { found: 2, known: 1, .. }));
    }
    newer.check().unwrap();
}

const CASES: [fn(&Location); 9] = [
    each_row_of_a_batch_gets_its_own_values,
    a_deadlock_is_a_conflict,
    keys_compare_and_sort_byte_for_byte,
    a_large_batch_is_inserted_updated_and_seen_in_its_own_transaction,
    a_failure_saves_nothing_and_says_what_to_do_next,
    finds_that_go_together_each_get_their_own_rows,
    a_read_sees_one_snapshot_and_cannot_write,
    a_lock_prevents_a_lost_update,
    migrations_keep_the_data_run_once_and_never_go_back,
];

#[test]
fn sqlite() {
    CASES.iter().for_each(|case| case(&Location::Folder(TempDir::new().unwrap().path().into())));
}

/// A transaction that outgrows the cache writes to the log before its commit, which then overwrites and reads it.
#[test]
fn sqlite_recovers_each_commit_from_its_log_alone() {
    let folder = TempDir::new().unwrap();
    let db = stocked(&Location::Folder(folder.path().to_owned()));
    let mut writer = db.writer().unwrap();

    for (shelf, rows) in [("few", 3), ("many", 300), ("more than the cache", 20_000), ("few again", 3)] {
        let piles: Vec<_> =
            (0..rows).map(|slot| Pile { label: Some("x".repeat(1000)), ..pile(shelf, slot, 1) }).collect();
        let doomed = writer.transaction(|tx| tx.insert(&piles).and(tx.insert([&pile("a", 1, 1)])));
        assert_matches!(doomed, Err(Error::Conflict(_)));
        let doubled: Vec<_> =
            piles.iter().map(|pile| Pile { amount: 2, label: Some("y".repeat(1000)), ..pile.clone() }).collect();
        writer.transaction(|tx| tx.insert(&piles).and(tx.update(&doubled))).unwrap();

        let after_a_crash = TempDir::new().unwrap();
        for name in ["stock.db", "stock.db-wal"] {
            std::fs::copy(folder.path().join(name), after_a_crash.path().join(name)).unwrap();
        }
        let recovered = Db::new(&Location::Folder(after_a_crash.path().to_owned()), OLDER);
        let found =
            read(&recovered, move |tx| tx.select::<Pile>("WHERE shelf = ? ORDER BY slot", &[&shelf.to_owned()]));
        assert!(found.unwrap() == doubled, "{shelf}");
        assert_eq!(read(&recovered, |tx| tx.column::<String>("PRAGMA integrity_check", &[])).unwrap(), ["ok"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn sqlite_writes_a_commit_in_fewer_calls_than_it_has_pages() {
    let writes_so_far = || -> i64 {
        let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        counts.lines().find_map(|line| line.strip_prefix("syscw: ")).unwrap().parse().unwrap()
    };
    let folder = TempDir::new().unwrap();
    let db = stocked(&Location::Folder(folder.path().to_owned()));
    let mut writer = db.writer().unwrap();
    let a_page_each: Vec<_> =
        (0..1000).map(|slot| Pile { label: Some("x".repeat(2000)), ..pile("full", slot, 1) }).collect();

    let before = writes_so_far();
    writer.transaction(|tx| tx.insert(&a_page_each)).unwrap();

    let writes = writes_so_far() - before;
    assert!((1..100).contains(&writes), "{writes} writes");
}

#[test]
#[cfg(target_os = "linux")]
fn sqlite_starts_its_log_again_beside_a_busy_writer_and_keeps_its_locks() {
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    const MIB: usize = 1 << 20;
    let folder = TempDir::new().unwrap();
    let location = Location::Folder(folder.path().to_owned());
    let (db, file) = (stocked(&location), |name| folder.path().join(name).metadata().unwrap());
    let (mut writer, bystander) = (db.writer().unwrap(), Db::new(&location, OLDER));
    read(&bystander, all).unwrap();

    let has_started_again = |written: &usize| {
        let large = Pile { label: Some("x".repeat(MIB)), ..pile("b", *written as i64, 1) };
        writer.transaction(|tx| tx.insert([&large])).unwrap();
        writer.tidy();
        file("stock.db-wal").len() < (written * MIB) as u64
    };
    let written = (1..4000).find(has_started_again).unwrap();
    drop((writer, db));

    let descriptors = fs::read_dir("/proc/self/fdinfo").unwrap().flatten();
    let locks: String = descriptors.flat_map(|descriptor| fs::read_to_string(descriptor.path())).collect();
    assert!(locks.contains(&format!(":{} ", file("stock.db").ino())), "another program could now delete the log");
    let count = read(&bystander, |tx| tx.query::<(i64,)>("SELECT COUNT(*) FROM {piles} WHERE shelf = 'b'", &[]));
    assert_eq!(count.unwrap(), [(written as i64,)]);
}

#[test]
#[ignore = "starts its own servers"]
fn postgres_directly_and_through_pgbouncer() {
    let server = Postgres::start().unwrap();
    let pooler = server.behind_pgbouncer().unwrap();
    for url in [server.url(), pooler.url()] {
        for case in CASES {
            psql(&server.url(), "DROP SCHEMA IF EXISTS sellout_stock CASCADE").unwrap();
            case(&url.parse().unwrap());
        }
    }
}

#[test]
#[ignore = "starts its own servers"]
fn mysql_with_small_packets_and_unhelpful_defaults() {
    let defaults = ["--max-allowed-packet=1M", "--character-set-server=latin1", "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES"];
    let server = MySql::start_with(&defaults).unwrap();
    let fresh = |name: &str| create_database(&server.url(), name).unwrap();
    for (number, case) in CASES.iter().enumerate() {
        case(&fresh(&number.to_string()).parse().unwrap());
    }

    let db = stocked(&fresh("large").parse().unwrap());
    let large = |slot, bytes| Pile { label: Some("x".repeat(bytes)), ..pile("b", slot, 0) };
    write(&db, |tx| tx.insert(&(0..9).map(|slot| large(slot, 400_000)).collect::<Vec<_>>())).unwrap();
    assert_matches!(write(&db, |tx| tx.insert([&large(9, 2_000_000)])), Err(Error::Rejected(_)));
    assert_eq!(read(&db, all).unwrap().len(), 10);

    let lock = |tx: &mut Tx<'_>| tx.lock::<Pile, _>(["a".to_owned()]).map(drop);
    let impatient = |tx: &mut Tx<'_>| tx.execute("SET innodb_lock_wait_timeout = 1", &[]).and_then(|()| lock(tx));
    assert_matches!(write(&db, |tx| lock(tx).map(|()| write(&db, impatient))), Ok(Err(Error::Busy(_))));

    mysql(&server.url(), "SET GLOBAL innodb_flush_log_at_trx_commit = 2").unwrap();
    assert_matches!(db.check(), Err(Error::Misconfigured(cause)) if cause.contains("innodb_flush_log_at_trx_commit"));
}

#[test]
#[ignore = "starts its own servers"]
fn mysql_without_a_binary_log_syncs_before_it_tells_what_it_has_read() {
    for (options, expected) in [(&[][..], "2"), (&["--log-bin=log", "--sync-binlog=1"], "0")] {
        let server = MySql::start_with(options).unwrap();
        let db = stocked(&server.url().parse().unwrap());

        read(&db, all).unwrap();
        write(&db, |tx| all(tx).and_then(|unchanged| tx.update(&unchanged))).unwrap();
        // These two need no sync of their own.
        write(&db, |tx| all(tx).and_then(|_| tx.insert([&pile("b", 1, 1)]))).unwrap();
        read(&db, |tx| tx.find::<Pile, _>(["nowhere".to_owned()])).unwrap();

        assert_eq!(mysql(&server.url(), "SELECT syncs FROM sellout_stock_format").unwrap(), expected);
    }
}

#[test]
#[ignore = "starts its own servers"]
fn mysql_resumes_a_migration_from_wherever_it_stopped() {
    const COUNT: &str = "UPDATE {piles} SET amount = amount + 1;";
    const INDEX: &str = "CREATE INDEX by_amount ON {piles} (amount);";
    let schema = |migrations| Schema { service: Service::Stock, migrations };
    let server = MySql::start().unwrap();
    let location = server.url().parse().unwrap();
    let older = stocked(&location);

    Db::new(&location, schema(&[&[FIRST], &[COUNT, SECOND, "A STATEMENT THAT FAILS;"]])).migrate().unwrap_err();
    assert_matches!(older.check(), Err(Error::TooNew { .. }));
    // As if it had stopped between a statement and its record.
    mysql(&server.url(), "CREATE INDEX by_amount ON sellout_stock_piles (amount)").unwrap();

    let mended = Db::new(&location, schema(&[&[FIRST], &[COUNT, SECOND, INDEX]]));
    mended.migrate().unwrap();
    assert_eq!(read(&mended, all).unwrap(), [pile("a", 1, 11)]);
    assert_eq!(mysql(&server.url(), "SELECT version, steps FROM sellout_stock_format").unwrap(), "2\t0");
}

/// `ciphers` gives a row with some text in it if the connection is encrypted.
fn check_each_sslmode(server: &impl Database, authority: &Path, ciphers: &'static str) {
    let always_checks_name = server.url().starts_with("mysql");
    stocked(&server.url().parse().unwrap());
    let folder = TempDir::new().unwrap();
    let stranger = sellout_testbed::Certificates::write_to(folder.path()).unwrap();
    let [right, wrong] = [authority, &stranger.authority].map(|own| format!("&sslrootcert={}", own.display()));
    #[rustfmt::skip]
    let table = [
        // host        sslmode        roots    encrypted
        ("127.0.0.1", "disable",     "",      Some(false)),
        ("127.0.0.1", "prefer",      "",      Some(true)),
        ("127.0.0.1", "require",     "",      Some(true)),
        ("127.0.0.1", "require",     &wrong,  None),
        ("127.0.0.1", "verify-ca",   &right,  (!always_checks_name).then_some(true)),
        ("localhost", "verify-ca",   &right,  Some(true)),
        ("localhost", "verify-ca",   &wrong,  None),
        ("127.0.0.1", "verify-full", &right,  None),
        ("localhost", "verify-full", &right,  Some(true)),
        ("localhost", "verify-full", &wrong,  None),
    ];
    for (host, mode, roots, encrypted) in table {
        let url = format!("{}?sslmode={mode}{roots}", server.url_at(&format!("{host}:{}", server.port().number)));
        let outcome = read(&Db::new(&url.parse().unwrap(), OLDER), |tx| tx.query::<(String, String)>(ciphers, &[]));
        assert!(
            outcome.as_ref().err().is_none_or(|error| error.to_string().contains("certificate")),
            "{url}: {outcome:?}"
        );
        let is_encrypted = outcome.as_ref().ok().map(|rows| rows.iter().any(|(_, cipher)| !cipher.is_empty()));
        assert_eq!(is_encrypted, encrypted, "{url}: {outcome:?}");
    }
}

#[test]
#[ignore = "starts its own servers"]
fn each_server_has_as_much_of_its_certificate_checked_as_sslmode_asks_for() {
    let (postgres, mysql) = (Postgres::start().unwrap(), MySql::start().unwrap());
    let ciphers = "SELECT version, cipher FROM pg_stat_ssl WHERE ssl AND pid = pg_backend_pid()";
    check_each_sslmode(&postgres, &postgres.certificates.authority, ciphers);
    check_each_sslmode(&mysql, &mysql.certificates.authority, "SHOW STATUS LIKE 'Ssl_cipher'");
}
