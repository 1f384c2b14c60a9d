//! PowerShell, hooks and the processes that they start.

use super::*;

#[test]
fn powershell_keeps_its_folder_its_exit_code_and_its_unicode() {
    let scene = Scene::new([
        powershell("mkdir sub | Out-Null; cd sub; 'héllo 世界' > out.txt; Get-Content out.txt"),
        powershell("(pwd).Path; cmd /c 'echo oops 1>&2 & exit 3'"),
    ]);
    let results = scene.results(&[BYPASS]);
    assert_has(&results[0], "héllo 世界");
    assert_eq!(scene.read(r"sub\out.txt").trim(), "héllo 世界");
    [r"project\sub", "oops", "3"].iter().for_each(|part| assert_has(&results[1], part));
}

#[test]
fn reading_does_not_ask_and_the_rest_does() {
    let scene = Scene::new([
        powershell("Get-ChildItem -Name | Select-Object -First 5"),
        powershell("Remove-Item a.txt"),
    ]);
    scene.write("a.txt", "");
    assert_has(&scene.results(&["--permission-mode", "default"])[0], "a.txt");
    assert!(scene.exists("a.txt"));
}

#[test]
fn auto_mode_reviews_commands_and_says_so_once() {
    let scene = Scene::new([powershell("New-Item one"), powershell("New-Item two")]);
    scene.server.push_asides([Step::text("unreadable"), Step::text("unreadable")]);
    let printed = scene.run(&["-p", "go", "--permission-mode", "auto"]);
    assert_eq!(printed.matches("none for Windows").count(), 1, "{printed}");
    assert!(!scene.server.asides().is_empty() && !scene.exists("one"));
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    let scene = Scene::new([]);
    // A file that is open here cannot be opened alone.
    scene.write("hold.ps1", "$held = [IO.File]::Open(\"$pwd/held\", 'Create'); 'holding'; Start-Sleep 600");
    scene.server.push([Step::call(
        "PowerShell",
        json!({"command": "cmd /c pwsh -NoProfile -File hold.ps1", "timeout": 30_000}),
    )]);
    assert_has(&scene.results(&[BYPASS])[0], "holding");
    std::fs::remove_file(scene.path("held")).unwrap();
}

#[test]
fn a_child_that_keeps_the_pipe_holds_up_nothing_and_ends_with_a_killed_nibiru() {
    let gate = nibiru_testkit::Gate::new();
    let start = "Start-Process -NoNewWindow pwsh '-NoProfile -File hold.ps1'; while (!(Test-Path held)) { Start-Sleep -Milliseconds 50 }";
    let scene = Scene::new([powershell(start), Step::text("never").hold(&gate)]);
    scene.write("hold.ps1", "$held = [IO.File]::Open(\"$pwd/held\", 'Create'); Start-Sleep 600");
    let mut nibiru = scene.nibiru(&["-p", "go", BYPASS]).spawn().unwrap();
    gate.wait_for(1);
    assert!(std::fs::remove_file(scene.path("held")).is_err());
    nibiru.kill().and_then(|()| nibiru.wait()).unwrap();
    nibiru_testkit::wait_until("the child's end", || std::fs::remove_file(scene.path("held")).is_ok());
}

#[test]
fn a_hook_runs_in_powershell_and_gets_backslashes() {
    let scene = Scene::new([write("a.txt", "x")]);
    let hook = json!({"type": "command", "shell": "powershell", "command": "[Console]::Error.Write(($input | ConvertFrom-Json).cwd); exit 2"});
    scene.write_home(
        r".claude\settings.json",
        json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string(),
    );
    assert_has(&scene.results(&[BYPASS])[0], &scene.project().display().to_string());
    assert!(!scene.exists("a.txt"));
}

#[test]
fn an_mcp_server_behind_a_cmd_file_answers() {
    let scene = Scene::new([]);
    let answer = r#"while ($line = [Console]::In.ReadLine()) { $asked = $line | ConvertFrom-Json
        $result = @{protocolVersion = '2025-06-18'; capabilities = @{tools = @{}}; serverInfo = @{name = 's'; version = '1'}}
        if ($asked.method -eq 'tools/list') { $result = @{tools = @(@{name = 'ping'; inputSchema = @{type = 'object'}})} }
        if ($null -ne $asked.id) { [Console]::Out.WriteLine((@{jsonrpc = '2.0'; id = $asked.id; result = $result} | ConvertTo-Json -Compress -Depth 9)) } }"#;
    scene.write("server.ps1", answer);
    scene.write("serve.cmd", "@pwsh -NoProfile -File server.ps1\r\n");
    let config = json!({"mcpServers": {"shim": {"command": scene.path("serve")}}}).to_string();
    let printed = scene.run(&["-p", "go", "--mcp-config", &config]);
    assert!(scene.server.last_request().mentions("mcp__shim__ping"), "{printed}");
}
