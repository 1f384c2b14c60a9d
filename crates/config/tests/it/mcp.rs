use nibiru_config::ServerState::{Blocked, Disabled, Enabled, HeldBack};
use nibiru_config::{Config, Flags, McpServers, Scope, ServerState, Transport};
use nibiru_config::{add_mcp_server, remove_mcp_server, set_mcp_server_enabled, url_matches};
use serde_json::{Value, json};

use crate::world::World;

fn db(command: &str) -> Value {
    json!({"mcpServers": {"db": {"command": command}}})
}

fn states(config: &Config) -> Vec<ServerState> {
    McpServers::load(config).all.iter().map(|server| server.state).collect()
}

#[test]
fn the_strongest_scope_wins_whole() {
    let world = World::new();
    let state = |local: &str, user: &str| json!({"version": 1, "mcpServers": db(user)["mcpServers"], "projects": {world.path("repo").to_str().unwrap(): db(local)}});
    world.write("home/.claude.json", state("claude-local", "claude-user"));
    world.write("home/.nibiru/mcp.json", state("own-local", "own-user"));
    world.write("repo/.mcp.json", &db("project")["mcpServers"]);
    world.write(".mcp.json", db("above"));
    let flags = Flags { trust: true, mcp_configs: vec![db("flag").to_string()], ..Flags::default() };
    let order = |flags: Flags| {
        let servers = McpServers::load(&world.load(flags));
        servers.all.iter().chain(&servers.shadowed).map(|server| server.summary.clone()).collect::<Vec<_>>()
    };
    assert_eq!(
        order(flags.clone()),
        ["flag", "own-local", "claude-local", "project", "above", "own-user", "claude-user"]
    );
    assert_eq!(order(Flags { strict_mcp_config: true, ..flags.clone() }), ["flag"]);
    assert_eq!(order(Flags { bare: true, ..flags }), ["flag"]);
}

#[test]
fn variables_expand_and_stay_out_of_sight() {
    let mut world = World::new();
    world.env.set("TOKEN", "sesame");
    let servers = json!({"mcpServers": {
        "a": {"command": "run", "args": ["${PORT:-80}", "${TOKEN}", "${GONE}"], "env": {"N": 1}, "timeout": 1500},
        "b": {"type": "streamable-http", "url": "http://localhost/${TOKEN}", "headers": {"A": "Bearer ${TOKEN}"}, "alwaysLoad": "x"},
        "c": {"url": "http://localhost"}, "d": {"type": "ws", "url": "ws://localhost"}}});
    world.write("repo/.mcp.json", servers);
    let servers = McpServers::load(&world.trusted());
    let [a, b] = &servers.all[..] else { panic!("{servers:?}") };
    let Transport::Stdio { args, env, .. } = &a.transport else { panic!() };
    assert_eq!(args, &["80", "sesame", "${GONE}"]);
    assert_eq!((env["N"].as_str(), a.timeout.unwrap().as_millis()), ("1", 1500));
    assert_eq!(env["CLAUDE_PROJECT_DIR"], world.path("repo").to_str().unwrap());
    assert!(matches!(&b.transport, Transport::Http(remote) if remote.headers["A"] == "Bearer sesame"));
    assert_eq!(servers.problems.len(), 4);
    assert!(!format!("{servers:?}").contains("sesame"));
}

#[test]
fn a_folders_servers_wait_for_trust() {
    let world = World::new();
    world.write("repo/.mcp.json", db("theirs"));
    world.write(".mcp.json", json!({"above": {"command": "x"}}));
    world.write("repo/.claude/settings.json", json!({"enableAllProjectMcpServers": true}));
    assert_eq!(states(&world.untrusted()), [HeldBack, HeldBack]);
    assert_eq!(world.untrusted().held_back()[0].to_string(), "MCP server db: theirs");
    assert_eq!(states(&world.headless()), [HeldBack, HeldBack]);
    assert!(world.headless().held_back_notice().unwrap().contains("MCP server db"));

    world.write("home/.nibiru/mcp.json", db("mine"));
    assert_eq!(McpServers::load(&world.headless()).get("db").unwrap().summary, "mine");

    world.write("repo/.claude/settings.json", json!({"disabledMcpjsonServers": ["db"]}));
    nibiru_config::remember_trust(&world.places(), &world.untrusted().held_back()).unwrap();
    assert_eq!(states(&world.untrusted()), [Disabled, HeldBack]);
    world.write("repo/.claude/settings.json", json!({}));
    nibiru_config::remember_trust(&world.places(), &world.untrusted().gained()).unwrap();
    ["db", "above"].iter().for_each(|name| set_mcp_server_enabled(&world.places(), name, true).unwrap());
    assert_eq!(states(&world.untrusted()), [Enabled, Enabled]);
}

#[test]
fn policy_blocks_by_name_command_and_url() {
    let world = World::new();
    let servers = json!({"a": {"command": "run", "args": ["a"]}, "b": {"command": "run"}, "c": {"type": "sse", "url": "http://x.test/c"}});
    world.write("repo/.mcp.json", servers);
    let cases = [
        (
            json!({"deniedMcpServers": [{"serverName": "a"}, {"serverUrl": "http://*.test/*"}]}),
            [Blocked, Enabled, Blocked],
        ),
        (
            json!({"allowedMcpServers": [{"serverName": "b"}, {"serverName": "c"}, {"serverCommand": ["run", "a"]}]}),
            [Enabled, Blocked, Enabled],
        ),
        (json!({"allowedMcpServers": []}), [Blocked; 3]),
    ];
    for (settings, expected) in cases {
        world.write("managed/managed-settings.json", settings);
        assert_eq!(states(&world.trusted()), expected);
    }
    world.write("managed/managed-settings.json", "");
    world.write("managed/managed-mcp.json", db("managed"));
    assert_eq!(states(&world.trusted()), [Enabled, Blocked, Blocked, Blocked]);
}

#[test]
fn a_star_in_a_host_stays_in_the_host() {
    assert!(url_matches("https://*.a.test/*", "https://X.a.test/mcp") && url_matches("*", "http://b.test/c"));
    for url in [
        "https://b.test/.a.test/",
        "https://b.test?.a.test/",
        "https://x.a.test@b.test/",
        "https://x.a.test.b.test/",
    ] {
        assert!(!url_matches("https://*.a.test/*", url), "{url}");
    }
}

#[test]
fn servers_are_added_and_removed_in_each_scope() {
    let world = World::new();
    world.write("repo/.mcp.json", "{\n  // ours\n  \"mcpServers\": {}\n}\n");
    let places = world.places();
    for scope in Scope::ALL {
        assert!(add_mcp_server(&places, scope, "a b", &json!({"command": "x"})).is_err());
        assert!(add_mcp_server(&places, scope, "db", &json!({"type": "http"})).is_err());
        add_mcp_server(&places, scope, "db", &json!({"command": "first"})).unwrap();
        assert!(add_mcp_server(&places, scope, "db", &json!({"command": "second"})).is_err());
        let servers = McpServers::load(&world.trusted());
        assert_eq!((servers.all[0].summary.as_str(), servers.all[0].source.layer), ("first", scope.layer()));
        assert!(
            remove_mcp_server(&places, scope, "db").unwrap()
                && !remove_mcp_server(&places, scope, "db").unwrap()
        );
        assert!(servers.is_stale());
    }
    assert!(world.read("repo/.mcp.json").contains("// ours"));
}
