//! Runs the drills, which are tests, and shows what each has reported.

use std::fs;

use anyhow::{Result, ensure};
use comfy_table::{ContentArrangement, Table, presets};
use sellout_testbed::{Nacos, Program, run as output_of, without_network};
use tempfile::TempDir;

use crate::{cargo, succeed};

const PREFIX: &str = "drills::";

pub(crate) fn run(wanted: Option<&str>, release: bool) -> Result<()> {
    Program::install_missing(&Program::for_tests())?;
    let tests = |arguments: &str| {
        cargo(&format!("test --workspace --locked --test shop{} {arguments}", if release { " --release" } else { "" }))
    };
    succeed(&mut tests("--no-run"))?;
    let listed = output_of(&mut tests("-- --list"))?;
    let all: Vec<_> = listed.lines().filter_map(|line| line.strip_circumfix(PREFIX, ": test")).collect();
    let chosen: Vec<_> = all.iter().filter(|name| name.contains(wanted.unwrap_or_default())).collect();
    ensure!(!chosen.is_empty(), "there is no such drill. There are:\n  {}", all.join("\n  "));

    let (reports, mut have_passed) = (TempDir::with_prefix("sellout-drills-")?, true);
    for needs_nacos in [false, true] {
        let names: Vec<_> = chosen.iter().filter(|name| name.contains("nacos::") == needs_nacos).collect();
        if names.is_empty() {
            continue;
        }
        let mut command = tests("--quiet -- --format=pretty --ignored --exact");
        command.args(names.iter().map(|name| format!("{PREFIX}{name}"))).env("SELLOUT_DRILL_REPORTS", reports.path());
        if needs_nacos {
            Nacos::install()?;
            command = without_network(&command)?;
        }
        have_passed &= command.status()?.success();
        sellout_testbed::unless_interrupted()?;
    }

    let mut table = Table::new();
    table.load_style(presets::ASCII_FULL).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_width(table.width().unwrap_or(160)).set_header([
        "Drill",
        "Fault",
        "Expected",
        "Observed",
        "Recovered in",
    ]);
    for name in chosen {
        let report = fs::read_to_string(reports.path().join(format!("{PREFIX}{name}")));
        table.add_row(
            [name].into_iter().copied().chain(report.as_deref().unwrap_or("\t\tMISS: it did not start\t").split('\t')),
        );
    }
    println!("{table}");
    ensure!(have_passed, "a drill has missed");
    Ok(())
}
