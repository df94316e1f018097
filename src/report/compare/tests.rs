use super::*;

fn compare(measured: &str, pairings: &[(&str, Option<&str>)]) -> Result<Comparison, Diagnostic> {
    let point = |number: u64, sms: u64, status: &str, time: f64| {
        vec![
            number.into(),
            sms.into(),
            status.into(),
            Value::Missing,
            time.into(),
            (time / 10.0).into(),
        ]
    };
    let results = Table {
        columns: ["point", "gpu_sms", "status", "error", "time_ns", "predicted"]
            .map(Into::into)
            .into(),
        rows: vec![
            point(0, 8, "ok", 1375.55),
            point(1, 1024, "ok", 90.0),
            point(2, 9, "fault", 1.0),
        ],
    };
    let pairing = |&(column, header): &(&str, Option<&str>)| Pairing {
        column: column.into(),
        header: header.map(Into::into),
    };
    let pairings: Vec<Pairing> = pairings.iter().map(pairing).collect();
    let constants =
        [("n", 1000u64.into()), ("gpu", "a100".into()), ("gpu.l1.carve_out", true.into())];
    let constants = constants.map(|(name, value)| (name.to_owned(), value));
    Comparison::new(&results, &constants, &Source::new("m.csv", measured), &pairings, None)
}

fn errors(comparison: &Comparison) -> Vec<f64> {
    comparison.table.rows.iter().map(|row| row[5].real().unwrap().round()).collect()
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    for saved in [
        "gpu_sms,time_ns\n8,1250.5\n1024,100\n",
        "\u{feff}sep=;\r\nTime (ns), by SMs;\r\n\r\nSMs;Time (ns)\r\n1.024;100,0\r\n8;1.250,5\r\n;\r\n",
        "My \"run\n\"GPU.SMS\"\t\"TIME_NS\"\tnote\n8\t1250,5\tcold, 1st\n7\t\t\n1024\t100\t\n",
        "# time_ns on our card\n# sms  time_ns\n  8  1250.5\n# again\n1024  100\n",
        "SMs, Measured time [ns]\n8,\"1,250.5\"\n\"1,024\",99\n1024,101\n",
        ",sms,measured\n0,8,125.05\n1,1024,10\n",
    ] {
        assert_eq!(errors(&compare(saved, &[]).unwrap()), [10.0, -10.0], "{saved}");
    }
}

#[test]
fn columns_with_other_names_are_paired_on_request() {
    let saved = "cores,elapsed\n8,1250.5\n";
    let comparison = compare(saved, &[("gpu.sms", Some("Cores")), ("time_ns", None)]).unwrap();
    assert_eq!(errors(&comparison), [10.0]);
    assert!(compare(saved, &[]).err().unwrap().one_line().contains("--column"));
}

#[test]
fn rows_that_are_left_out_are_named() {
    let comparison = compare("sms,time_ns\n8,1000\n\n9,1\n1024,n/a\n", &[]).unwrap();
    let warnings: Vec<String> = comparison.warnings.iter().map(Diagnostic::one_line).collect();
    assert_eq!(
        warnings,
        [
            "m.csv:5: 1 of 3 rows have no measured number",
            "m.csv:4: 1 of 3 rows match no `ok` point with that metric",
        ]
    );
}

#[test]
fn unquoted_decimal_commas_are_refused_and_doubtful_ones_are_named() {
    assert!(
        compare("sms,time_ns\n8,12,5\n", &[]).err().unwrap().one_line().starts_with("m.csv:2:")
    );
    let doubtful = compare("sms;time_ns\n8;1,250\n", &[]).unwrap();
    assert_eq!(doubtful.warnings[0].message(), "`1,250` is read as 1.25");
}

#[test]
fn rows_of_another_configuration_are_left_out_and_named() {
    for (header, own, other) in
        [("N", "1e3", "5"), ("GPU", "A100", "h100"), ("l1.carve_out", "TRUE", "false")]
    {
        let foreign = format!("{header},sms,time_ns\n{other},8,9000\n");
        let comparison = compare(&format!("{foreign}{own},8,1250.5\n,1024,100\n"), &[]).unwrap();
        assert_eq!(errors(&comparison), [10.0, -10.0]);
        let [warning] = &comparison.warnings[..] else { panic!("{:?}", comparison.warnings) };
        assert!(warning.one_line().starts_with("m.csv:2: 1 of 3 rows are left out"), "{warning}");
        assert!(compare(&foreign, &[]).err().unwrap().message().contains("the scenario's"));
    }
}

#[test]
fn averaging_is_said_and_a_constant_may_be_paired_to_prevent_it() {
    let saved = "size,sms,time_ns\n1000,8,1250.5\n5,8,1\n";
    let averaged = compare(saved, &[]).unwrap().warnings;
    assert_eq!(averaged[0].message(), "2 of 2 rows share a point with another, and are averaged");
    assert_eq!(errors(&compare(saved, &[("n", Some("size"))]).unwrap()), [10.0]);
}

#[test]
fn no_metric_is_guessed_for_a_column_that_names_none() {
    let help = compare("sms,time_us,watts\n8,1.25,90\n", &[]).err().unwrap().one_line();
    assert!(help.contains("[metrics]") && !help.contains("time_ns="), "{help}");
}
