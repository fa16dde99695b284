//! The Spark Connect client. It runs and observes statements, and knows nothing of what they mean.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use spark_connect_proto::{
    self as proto, command::CommandType, execute_plan_response::ResponseType, expression::literal::LiteralType,
    plan::OpType, relation::RelType, spark_connect_service_client::SparkConnectServiceClient,
};
use tonic::{
    Code, Request, Status,
    metadata::{MetadataKey, MetadataMap},
    transport::{Channel, ClientTlsConfig, Endpoint},
};

use super::{
    Cluster,
    sql::{Reply, Tap, cache},
};
use crate::data::{Cancel, Error, Result, words};

const PATIENCE: Duration = Duration::from_secs(10);
const CANCEL_CHECK: Duration = Duration::from_millis(20);

pub fn check_is_built() -> Result<()> {
    Ok(())
}

static OPEN: Mutex<Vec<Weak<Connection>>> = Mutex::new(Vec::new());

/// Frees what the cluster holds for this process, which is about to end without dropping anything.
pub fn close_connections() {
    // A hangup brings two threads here. The lock keeps the second from ending the process before the first is done.
    let mut open = OPEN.lock();
    open.drain(..).filter_map(|connection| connection.upgrade()).for_each(|connection| connection.close());
}

/// One Spark session. Dropping it frees its views and cached tables.
pub struct Connection {
    runtime: tokio::runtime::Runtime,
    client: SparkConnectServiceClient<Channel>,
    headers: MetadataMap,
    session: String,
    user: Option<proto::UserContext>,
    place: String,
    token: Option<String>,
    /// The server's cache is shared by all sessions, and outlives them.
    cached: Mutex<Vec<String>>,
}

fn relation(kind: RelType) -> proto::Relation {
    proto::Relation {
        common: Some(proto::RelationCommon { plan_id: Some(0), ..Default::default() }),
        rel_type: Some(kind),
    }
}

fn query(sql: &str) -> proto::Relation {
    relation(RelType::Sql(proto::Sql { query: sql.into(), ..Default::default() }))
}

fn observed(tap: &Tap) -> proto::Relation {
    let expression = |(_, sql): &(_, String)| proto::Expression {
        expr_type: Some(proto::expression::ExprType::ExpressionString(proto::expression::ExpressionString {
            expression: sql.clone(),
        })),
        ..Default::default()
    };
    let metrics = tap.counts.iter().map(expression).collect();
    relation(RelType::CollectMetrics(Box::new(proto::CollectMetrics {
        input: Some(Box::new(query(&tap.select))),
        name: tap.view.clone(),
        metrics,
    })))
}

impl Connection {
    pub fn open(cluster: &Cluster) -> Result<Arc<Self>> {
        let place = format!("sc://{}:{}", cluster.host, cluster.port);
        let mut parameters: HashMap<_, _> = cluster.parameters.iter().cloned().collect();
        let [token, use_ssl, user, _, _] =
            ["token", "use_ssl", "user_id", "user_agent", "session_id"].map(|name| parameters.remove(name));
        // A token never crosses a network in the clear.
        let is_local = ["localhost", "127.0.0.1", "[::1]"].contains(&&*cluster.host);
        let is_secure =
            use_ssl.is_some_and(|value| value.eq_ignore_ascii_case("true")) || (token.is_some() && !is_local);
        let mut headers = MetadataMap::new();
        for (name, value) in
            parameters.into_iter().chain(token.iter().map(|token| ("authorization".into(), format!("Bearer {token}"))))
        {
            let header = MetadataKey::from_bytes(name.as_bytes()).ok().zip(value.parse().ok());
            let (name, value) =
                header.ok_or_else(|| Error::usage("a parameter of --spark can't be sent as a header"))?;
            headers.insert(name, value);
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Error::io(&place, error))?;
        let channel = || {
            let _inside = runtime.enter();
            let endpoint = Endpoint::new(place.replacen("sc", if is_secure { "https" } else { "http" }, 1))?
                .connect_timeout(PATIENCE)
                .tcp_keepalive(Some(PATIENCE))
                .tcp_keepalive_interval(Some(PATIENCE))
                .tcp_keepalive_retries(Some(3));
            let endpoint =
                if is_secure { endpoint.tls_config(ClientTlsConfig::new().with_native_roots())? } else { endpoint };
            Ok(endpoint.connect_lazy())
        };
        let channel = channel().map_err(|error: tonic::transport::Error| Error::fault(error.to_string()).at(&place))?;
        let connection = Arc::new(Self {
            cached: Mutex::default(),
            client: SparkConnectServiceClient::new(channel).max_decoding_message_size(usize::MAX),
            session: uuid::Uuid::new_v4().to_string(),
            user: Some(proto::UserContext { user_id: user.unwrap_or_else(|| "tenon".into()), ..Default::default() }),
            runtime,
            headers,
            place,
            token,
        });
        let mut open = OPEN.lock();
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&connection));
        Ok(connection)
    }

    /// What no other run has.
    pub fn session(&self) -> &str {
        &self.session
    }

    /// Defines a view whose rows the cluster keeps from the first time that they are read.
    pub fn cache(&self, view: &str, select: &str, cancel: &Cancel) -> Result<()> {
        self.cached.lock().push(view.into());
        self.run(&cache(view, select), cancel).map(drop)
    }

    fn request<T>(&self, message: T) -> Request<T> {
        Request::from_parts(self.headers.clone(), Default::default(), message)
    }

    fn fault(&self, status: &Status) -> Error {
        let causes = std::iter::successors(std::error::Error::source(status), |error| error.source());
        let deepest = causes.last().map(ToString::to_string);
        let said = deepest.as_deref().unwrap_or(status.message());
        let said = self
            .token
            .iter()
            .filter(|token| !token.is_empty())
            .fold(said.to_owned(), |said, token| said.replace(token, "…"));
        let said =
            words::clipped(said.lines().next().unwrap_or_default().split(" SQLSTATE:").next().unwrap_or_default(), 600);
        match status.code() {
            Code::Unauthenticated | Code::PermissionDenied => Error::fault(said).remedy("check the token"),
            code if deepest.is_some() || code == Code::Unavailable => {
                Error::fault(format!("no connection: {said}")).remedy("check that the Spark Connect server is running")
            }
            _ if said.starts_with("[FAILED_READ_FILE.NO_HINT]") => Error::fault(said).remedy(
                "Spark needs whole rows, and the same header and line ends throughout; \
                 tenon filter without --spark writes such a copy",
            ),
            _ => Error::fault(said.trim_start_matches("[USER_RAISED_EXCEPTION] ")),
        }
        .at(&self.place)
    }

    fn plan_request(&self, plan: OpType, operation_id: Option<String>) -> Request<proto::ExecutePlanRequest> {
        self.request(proto::ExecutePlanRequest {
            session_id: self.session.clone(),
            user_context: self.user.clone(),
            operation_id,
            plan: Some(proto::Plan { op_type: Some(plan) }),
            client_type: Some("tenon".into()),
            ..Default::default()
        })
    }

    fn execute(&self, plan: OpType, cancel: &Cancel, progress: &dyn Fn(u64, u64)) -> Result<Reply> {
        let (operation, mut reply) = (uuid::Uuid::new_v4().to_string(), Reply::default());
        let request = self.plan_request(plan, Some(operation.clone()));
        let receive = async {
            let mut responses = self.client.clone().execute_plan(request).await?.into_inner();
            while let Some(response) = responses.message().await? {
                for metrics in response.observed_metrics {
                    let count = |value: &proto::expression::Literal| match value.literal_type {
                        Some(LiteralType::Long(count)) => count as u64,
                        _ => 0,
                    };
                    reply.observed.insert(metrics.name, metrics.values.iter().map(count).collect());
                }
                match response.response_type {
                    Some(ResponseType::ArrowBatch(batch)) => reply.batches.push(batch.data.into()),
                    Some(ResponseType::ExecutionProgress(report)) => {
                        let (done, all) = report.stages.iter().fold((0, 0), |(done, all), stage| {
                            (done + stage.num_completed_tasks, all + stage.num_tasks)
                        });
                        progress(done as u64, all as u64);
                    }
                    _ => {}
                }
            }
            Ok(())
        };
        self.runtime.block_on(async {
            let mut receive = std::pin::pin!(receive);
            while cancel.check().is_ok() {
                if let Ok(outcome) = tokio::time::timeout(CANCEL_CHECK, &mut receive).await {
                    return outcome.map_err(|status: Status| self.fault(&status));
                }
            }
            let interrupt = self.request(proto::InterruptRequest {
                session_id: self.session.clone(),
                user_context: self.user.clone(),
                interrupt_type: proto::interrupt_request::InterruptType::OperationId.into(),
                interrupt: Some(proto::interrupt_request::Interrupt::OperationId(operation)),
                ..Default::default()
            });
            // If this is lost, closing the stream stops the job too.
            _ = tokio::time::timeout(PATIENCE, self.client.clone().interrupt(interrupt)).await;
            Err(Error::cancelled())
        })?;
        Ok(reply)
    }

    pub fn run(&self, sql: &str, cancel: &Cancel) -> Result<Reply> {
        self.execute(OpType::Root(query(sql)), cancel, &|_, _| {})
    }

    /// Defines a tap's view, whose rows are counted as they pass. SQL has no words for that.
    pub fn define(&self, tap: &Tap, cancel: &Cancel) -> Result<()> {
        let view = proto::CreateDataFrameViewCommand {
            input: Some(observed(tap)),
            name: tap.view.clone(),
            is_global: false,
            replace: true,
        };
        let command = proto::Command { command_type: Some(CommandType::CreateDataframeView(view)) };
        self.execute(OpType::Command(command), cancel, &|_, _| {}).map(drop)
    }

    /// Runs a query that reads the taps' views. `progress` hears how many of its tasks are done, and of how many.
    pub fn observe(&self, sql: &str, taps: &[Tap], cancel: &Cancel, progress: &dyn Fn(u64, u64)) -> Result<Reply> {
        // The server sends the counts only of observations that the same request names.
        let named = |tap: &Tap| {
            let alias = proto::SubqueryAlias {
                input: Some(Box::new(observed(tap))),
                alias: format!("{}_observed", tap.view),
                qualifier: Vec::new(),
            };
            relation(RelType::SubqueryAlias(Box::new(alias)))
        };
        let plan =
            proto::WithRelations { root: Some(Box::new(query(sql))), references: taps.iter().map(named).collect() };
        self.execute(OpType::Root(relation(RelType::WithRelations(Box::new(plan)))), cancel, progress)
    }

    fn close(&self) {
        let (session_id, user_context) = (self.session.clone(), self.user.clone());
        let release = self.request(proto::ReleaseSessionRequest { session_id, user_context, ..Default::default() });
        let views = std::mem::take(&mut *self.cached.lock());
        let close = async {
            // A view goes before those that it reads, or Spark would plan it anew.
            for view in views.iter().rev() {
                let uncache = self.plan_request(OpType::Root(query(&format!("UNCACHE TABLE IF EXISTS {view}"))), None);
                let mut responses = self.client.clone().execute_plan(uncache).await?.into_inner();
                while responses.message().await?.is_some() {}
            }
            self.client.clone().release_session(release).await
        };
        // A server that does not answer can't be helped.
        _ = self.runtime.block_on(async { tokio::time::timeout(PATIENCE / 2, close).await });
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}
