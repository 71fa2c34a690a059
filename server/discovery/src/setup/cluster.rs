//! A whole deployment as child processes on loopback, for the demo, the benchmarks and the tests.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use kith_crypto::noise::PublicKey;
use kith_wire::{Code, Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::process::{Child, Command};

use super::init;
use crate::config::{self, Config, Override, Role};
use crate::invalid;
use crate::secrets::{read_admin_token, read_server_key};

const READY_POLL: Duration = Duration::from_millis(5);

pub struct Server {
    pub role: Role,
    pub listen: SocketAddr,
    pub monitor: SocketAddr,
    config_file: PathBuf,
    /// Passed as `KITH_*` variables at the next start. Later ones win.
    pub overrides: Vec<Override>,
    /// Where its standard error is appended. `None` shares this process's.
    pub log_file: Option<PathBuf>,
    child: Option<Child>,
}

pub struct Cluster {
    executable: PathBuf,
    pub servers: Vec<Server>,
    pub admin: SocketAddr,
    pub log_level: &'static str,
    /// Bound but not listening, which keeps the ports from being given to anyone else.
    reserved: Vec<TcpSocket>,
}

fn hold(address: SocketAddr) -> std::io::Result<(SocketAddr, TcpSocket)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok((socket.local_addr()?, socket))
}

impl Cluster {
    /// Sets `dir` up unless it is already, and picks ports. `executable` is the `kith` binary.
    pub fn prepare(executable: &Path, dir: &Path, servers: u8, listen: SocketAddr) -> Result<Self> {
        let roles = Role::of_deployment(servers);
        if !Role::Leader.config_in(dir).exists() {
            init(dir, servers, roles)?;
        }
        let made_for = Config::load(&Role::Leader.config_in(dir), &[])?.servers;
        if made_for != servers {
            return Err(invalid(format!(
                "{} was set up for {made_for} servers: pass --servers {made_for}",
                dir.display()
            )));
        }
        let mut reserved = Vec::new();
        let mut reserve = |address: SocketAddr| {
            let (address, socket) =
                hold(address).map_err(|error| invalid(format!("cannot listen on {address}: {error}")))?;
            reserved.push(socket);
            Ok::<_, Error>(address)
        };
        let any = SocketAddr::from(([127, 0, 0, 1], 0));
        let server = |&role: &Role| {
            let (listen, monitor) =
                (reserve(if role == Role::Leader { listen } else { any })?, reserve(any)?);
            let overrides =
                vec![("listen".into(), listen.to_string()), ("monitor_listen".into(), monitor.to_string())];
            Ok(Server {
                role,
                listen,
                monitor,
                config_file: role.config_in(dir),
                overrides,
                log_file: None,
                child: None,
            })
        };
        let servers = roles.iter().map(server).collect::<Result<_>>()?;
        let mut cluster = Self {
            executable: executable.into(),
            servers,
            admin: reserve(any)?,
            log_level: "info",
            reserved,
        };
        for &role in roles {
            let url = cluster.server(role).url();
            cluster.set(&format!("{}_url", role.name().replace('-', "_")), url);
        }
        cluster.set("admin_listen", cluster.admin);
        Ok(cluster)
    }

    pub fn server(&self, role: Role) -> &Server {
        self.servers.iter().find(|server| server.role == role).expect("the role is in this deployment")
    }

    pub fn server_mut(&mut self, role: Role) -> &mut Server {
        self.servers.iter_mut().find(|server| server.role == role).expect("the role is in this deployment")
    }

    /// Overrides a setting of every server.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.servers.iter_mut().for_each(|server| server.set(name, value.to_string()));
    }

    pub fn url(&self) -> String {
        self.server(Role::Leader).url()
    }

    /// The settings of the server that takes imports and changes.
    pub fn owner_config(&self) -> Result<Config> {
        self.server(self.server(Role::Leader).config()?.directory_owner()).config()
    }

    pub fn helper_key(&self) -> Result<PublicKey> {
        Ok(read_server_key(&self.server(Role::Helper).config()?.key_file)?.public())
    }

    pub fn admin_token(&self) -> Result<String> {
        Ok(read_admin_token(&self.owner_config()?.admin_token_file)?.to_string())
    }

    /// Starts every server, the directory's owner first, and waits until all of them hold its newest table.
    pub async fn start(&mut self) -> Result<()> {
        let owner = self.owner_config()?.role;
        let others: Vec<Role> =
            self.servers.iter().map(|server| server.role).filter(|role| *role != owner).collect();
        self.spawn(owner)?;
        self.server_mut(owner).wait_until_ready().await?;
        others.iter().try_for_each(|role| self.spawn(*role))?;
        for role in others {
            self.server_mut(role).wait_until_ready().await?;
        }
        Ok(())
    }

    /// Starts one server and does not wait for it. It ends when this process does.
    pub fn spawn(&mut self, role: Role) -> Result<()> {
        // Only Linux lets a server listen on a port that is still held, and so keep it across restarts.
        if !cfg!(target_os = "linux") {
            self.reserved.clear();
        }
        let mut command = Command::new(&self.executable);
        command.env("KITH_LOG", self.log_level);
        let server = self.server_mut(role);
        command.args(["serve", role.name(), "--until-stdin-closes", "--config"]).arg(&server.config_file);
        for (name, _) in config::environment() {
            command.env_remove(config::variable(&name));
        }
        command.envs(server.overrides.iter().map(|(name, value)| (config::variable(name), value)));
        let mut spawn = || {
            if let Some(path) = &server.log_file {
                command.stderr(std::fs::File::options().create(true).append(true).open(path)?);
            }
            command.stdin(Stdio::piped()).stdout(Stdio::null()).kill_on_drop(true).spawn()
        };
        server.child = Some(
            spawn()
                .map_err(|error| Error::new(Code::Internal, format!("cannot start the {role}: {error}")))?,
        );
        Ok(())
    }

    /// Lets every server drain, and waits for them.
    pub async fn stop(&mut self) {
        futures::future::join_all(self.servers.iter_mut().map(Server::wait)).await;
    }
}

impl Server {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.overrides.push((name.into(), value.to_string()));
    }

    pub fn config(&self) -> Result<Config> {
        Config::load(&self.config_file, &self.overrides)
    }

    pub fn url(&self) -> String {
        format!("ws://{}/", self.listen)
    }

    pub fn pid(&self) -> Option<u32> {
        self.child.as_ref()?.id()
    }

    /// Ends the process as a crash would.
    pub async fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            // It may have ended already.
            drop(child.kill().await);
        }
    }

    /// Closes its standard input, which asks it to drain, and says whether it then ended cleanly.
    pub async fn wait(&mut self) -> bool {
        let Some(mut child) = self.child.take() else { return false };
        child.wait().await.is_ok_and(|status| status.success())
    }

    pub async fn wait_until_ready(&mut self) -> Result<()> {
        while self.get("/readyz").await.is_none() {
            if !self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None))) {
                return Err(Error::new(
                    Code::Internal,
                    format!("the {} stopped while starting: its log says why", self.role),
                ));
            }
            tokio::time::sleep(READY_POLL).await;
        }
        Ok(())
    }

    /// The body of a successful request to its monitoring listener.
    pub async fn get(&self, path: &str) -> Option<String> {
        let mut stream = TcpStream::connect(self.monitor).await.ok()?;
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.ok()?;
        let mut response = String::new();
        stream.read_to_string(&mut response).await.ok()?;
        let (head, body) = response.split_once("\r\n\r\n")?;
        (head.split(' ').nth(1) == Some("200")).then(|| body.to_owned())
    }

    /// The value of a metric, named with its labels as `/metrics` prints it.
    pub async fn metric(&self, name: &str) -> Option<f64> {
        self.get("/metrics")
            .await?
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
    }
}
