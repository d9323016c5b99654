//! What holds for every command.

#[path = "../../../tamis-terminal/tests/shared/manual.rs"]
mod manual;

const TAMIS_CHAIN: &str = env!("CARGO_BIN_EXE_tamis-chain");

#[test]
fn the_examples_in_the_docs_run() {
    for page in ["docs/bitcoin.md", "docs/ethereum.md", "docs/chain.md"] {
        manual::follow(TAMIS_CHAIN, page);
    }
}

#[test]
fn every_command_is_documented_and_keeps_its_flags() {
    manual::check_commands(TAMIS_CHAIN, include_str!("samples/flags.txt"));
}

#[test]
fn a_full_disk_or_a_kill_leaves_the_old_file() {
    let start = "head -n 50 chain/transactions.csv | tamis-chain index -o out";
    let cases = [
        (start, "tamis-chain index chain/transactions.csv -o out"),
        (start, "tamis-chain index chain/transactions.csv -o out --append"),
        ("echo old > out", "tamis-chain btc peers --pool chain/btc/pool.txt chain/btc/north.txt -o out"),
        (
            "tamis-chain btc spv filter chain/btc/wallet.txt > out",
            "tamis-chain btc spv match chain/btc/block.hex --filter out -o out",
        ),
    ];
    manual::check_writers(TAMIS_CHAIN, &cases);
}

#[test]
fn a_closed_pipe_adds_no_error_and_changes_no_status_or_file() {
    let commands = [
        "tamis-chain btc verify chain/btc/block.hex",
        "tamis-chain eth verify chain/eth/block.json",
        "sed '1s/^../ff/' chain/btc/block.hex | sed 's/..$/ff/' | tamis-chain btc verify",
        "tamis-chain eth verify chain/eth/block.json --hash $(printf '0x%064d' 0)",
        "tamis-chain btc peers --pool chain/btc/pool.txt chain/btc/north.txt -o out",
        "tamis-chain eth logs chain/eth/receipts.json",
        "tamis-chain query index",
        "tamis-chain anomalies chain/transactions.csv",
        "tamis-chain reuse chain/transactions.csv",
    ];
    manual::check_closed_pipes(TAMIS_CHAIN, "tamis-chain index chain/transactions.csv -o index", &commands);
}
