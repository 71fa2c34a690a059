//! `kith init`: a folder of keys and settings for each role.

use std::path::Path;

use kith_crypto::noise::PublicKey;
use kith_crypto::oprf;
use kith_net::random;
use kith_store::{create_private_folder, write_private_file};
use kith_wire::Result;

use super::template;
use crate::config::{Config, Role};
use crate::invalid;
use crate::secrets::{Keyring, create_admin_token, create_server_key, read_server_key};

/// Sets up `roles` under `dir`, and gives their public keys. Roles made together know each other's.
pub fn init(dir: &Path, servers: u8, roles: &[Role]) -> Result<Vec<(Role, PublicKey)>> {
    let names = Config::default();
    for role in roles {
        let folder = dir.join(role.name());
        if !Role::of_deployment(servers).contains(role) {
            return Err(invalid(format!("a deployment of {servers} servers has no {role}: pass --servers")));
        }
        if [role.config_in(dir), folder.join(&names.key_file), folder.join(&names.oprf_key_file)]
            .iter()
            .any(|file| file.exists())
        {
            return Err(invalid(format!(
                "{} is set up already, and its keys are left alone: pass another --dir",
                folder.display()
            )));
        }
    }
    let owner = Config { servers, ..Config::default() }.directory_owner();
    let oprf_key = [oprf::Key::random(&mut random::prg())];
    let mut keys = Vec::new();
    for &role in roles {
        let folder = dir.join(role.name());
        create_private_folder(&folder)?;
        create_server_key(&folder.join(&names.key_file))?;
        keys.push((role, read_server_key(&folder.join(&names.key_file))?.public()));
        // A leader that is set up apart from its dealer is given the dealer's file.
        if role == owner || role == Role::Leader && roles.contains(&owner) {
            Keyring::new(&folder.join(&names.oprf_key_file)).write(&oprf_key)?;
        }
        if role == owner {
            create_admin_token(&folder.join(&names.admin_token_file))?;
        }
    }
    for &role in roles {
        write_private_file(&role.config_in(dir), template::render(role, servers, &keys).as_bytes())?;
    }
    Ok(keys)
}
