//! The person's package mirrors reach commands, and their logins do not.

use crate::world::{Kind, World};

for_each_enforcer!(settings_files_lose_their_logins);

const FILES: [(&str, &str); 8] = [
    (
        ".npmrc",
        "registry = https://me:SECRET@npm.example.com/all/?key=SECRET ; SECRET\n@shop:registry=\"https://shop.example.com\"
//npm.example.com/:_authToken=SECRET\n# _auth=SECRET\ncafile=~/certs/ca.pem\nkey=SECRET",
    ),
    (".yarnrc", "\"@shop:registry\" \"https://SECRET;1@yarn.example.com/\"\n\"//yarn.example.com/:_authToken\" SECRET"),
    (
        ".yarnrc.yml",
        "npmAuthToken: SECRET\nnpmScopes:\n  shop:\n    npmRegistryServer: https://berry.example.com\n    npmAuthIdent: SECRET",
    ),
    (".bunfig.toml", "[install.scopes]\nshop = { url = 'https://bun.example.com/', token = 'SECRET' }"),
    (
        ".pip/pip.conf",
        "[global]\nindex_url = https://me:SECRET@pip.example.com/simple\nclient-cert = SECRET\n  SECRET
extra-index-url =\n  https://a.example.com/x\n  https://SECRET@b.example.com/y",
    ),
    (".config/uv/uv.toml", "publish-url = 'SECRET'\n[[index]]\nurl = 'https://:SECRET@uv.example.com/s'\ndefault = true"),
    (".config/go/env", "GOPROXY=https://me:SECRET@go.example.com/m,direct\nGOAUTH=SECRET\nGOFLAGS=-mod=mod"),
    (
        ".cargo/config.toml",
        "[source.crates-io]\nreplace-with = 'shop'\n[env]\nKEY = 'SECRET'
[registries.shop]\nindex = 'sparse+https://me:SECRET@cargo.example.com/i/'\ntoken = 'SECRET'",
    ),
];

async fn settings_files_lose_their_logins(kind: Kind) {
    let mut world = World::new(kind);
    for (place, text) in FILES {
        world.write(&format!("home/{place}"), &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    world.write("home/certs/ca.pem", "authority");
    world.host(&[]);
    world.passes("! grep -r SECRET ~ $CARGO_HOME && ! env | grep SECRET").await;

    for (script, expected) in [
        ("npm config get registry", "https://npm.example.com/all/\n"),
        ("npm config get @shop:registry; cat $(npm config get cafile)", "https://shop.example.com\nauthority"),
        ("cat ~/.yarnrc", "\"@shop:registry\" \"https://yarn.example.com\"\n"),
        ("cat ~/.yarnrc.yml", "npmScopes:\n  shop:\n    npmRegistryServer: https://berry.example.com\n"),
        ("cat ~/.bunfig.toml", "[install.scopes.shop]\nurl = \"https://bun.example.com/\"\n"),
        (
            "grep index-url ~/.config/pip/pip.conf",
            "extra-index-url = https://a.example.com/x https://b.example.com/y\nindex-url = https://pip.example.com/simple\n",
        ),
        ("cat ~/.config/uv/uv.toml", "[[index]]\ndefault = true\nurl = \"https://uv.example.com/s\"\n"),
        ("echo $GOPROXY $GOFLAGS", "https://go.example.com/m,direct -modcacherw -mod=mod\n"),
        (
            "grep = $CARGO_HOME/config.toml",
            "index = \"sparse+https://cargo.example.com/i/\"\nreplace-with = \"shop\"\n",
        ),
    ] {
        assert_eq!(world.passes(script).await, expected);
    }
    for (place, _) in FILES {
        world.denies(&format!("cat $W/home/{place}")).await;
    }
}

#[tokio::test]
async fn variables_lose_their_logins() {
    let mut world = World::new(Kind::Off);
    for (name, value, passed) in [
        ("NPM_CONFIG_REGISTRY", "https://me:secret@example.com", "https://example.com"),
        ("COREPACK_NPM_REGISTRY", "https://example.com/feed@local", "https://example.com/feed@local"),
        (
            "UV_INDEX",
            "a=https://secret@example.com/a https://example.com/b?k=secret,secret",
            "a=https://example.com/a https://example.com/b",
        ),
        (
            "GOPROXY",
            "https://example.com/a|https://secret@example.com/b,off",
            "https://example.com/a|https://example.com/b,off",
        ),
        ("GOPROXY", "me:secret@example.com", ""),
        ("PIP_INDEX_URL", "https://me:sec/ret@example.com", ""),
        ("PIP_INDEX_URL", "https://example.com/a1B2c3D4e5F6g7H8/simple", ""),
        (
            "PIP_INDEX_URL",
            "https://example.com/python-packages-2024/simple",
            "https://example.com/python-packages-2024/simple",
        ),
        ("UV_NATIVE_TLS", "true", "true"),
        ("npm_config__auth", "secret", ""),
    ] {
        world.host(&[(name, value)]);
        assert_eq!(world.passes(&format!("printf %s \"${name}\"")).await, passed);
    }
}
