//! The objects of one kind. A plain verb fails the test on any error; its `try_` form returns the error.

use std::fmt;

use serde_json::{Value, json};

use crate::{ApiError, Client, PATIENCE, Reply, Watch, condition, documents, eventually, items, name, text, unique};

const JSON: &str = "application/json";
const MERGE: &str = "application/merge-patch+json";

#[derive(Clone)]
pub struct Resource {
    client: Client,
    api_version: String,
    plural: String,
    namespace: Option<String>,
    subresource: Option<String>,
    query: Vec<(String, String)>,
}

fn group_path(api_version: &str) -> String {
    if api_version.contains('/') { format!("/apis/{api_version}") } else { format!("/api/{api_version}") }
}

/// The `resourceVersion` of an object or a list, 0 if it has none.
pub(crate) fn version_of(object: &Value) -> u64 {
    text(&object["metadata"]["resourceVersion"]).parse().unwrap_or_default()
}

impl Client {
    pub fn api(&self, api_version: &str, plural: &str) -> Resource {
        let (client, api_version, plural) = (self.clone(), api_version.into(), plural.into());
        Resource { client, api_version, plural, namespace: None, subresource: None, query: Vec::new() }
    }

    pub fn nodes(&self) -> Resource {
        self.api("v1", "nodes")
    }

    pub fn pools(&self) -> Resource {
        self.api("apps.openyurt.io/v1beta2", "nodepools")
    }

    pub fn pods(&self, namespace: &str) -> Resource {
        self.api("v1", "pods").within(namespace)
    }

    /// Creates a namespace with a unique name.
    #[track_caller]
    pub fn namespace(&self) -> String {
        let namespace = unique("test");
        self.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        namespace
    }

    /// Creates an `Edge` pool with a unique name.
    #[track_caller]
    pub fn pool(&self, prefix: &str) -> String {
        let metadata = json!({"name": unique(prefix)});
        let pool = json!({"kind": "NodePool", "metadata": metadata, "spec": {"type": "Edge"}});
        name(&self.pools().create(pool)).into()
    }

    /// Where `object` belongs, by its `apiVersion`, `kind` and namespace. Waits for a new CRD to be served.
    #[track_caller]
    pub fn api_of(&self, object: &Value) -> Resource {
        let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
        let discover = || {
            let served = self.get_path(&group_path(api_version)).ok()?.body;
            let mut resources = items(&served["resources"]).iter();
            resources.find(|entry| entry["kind"] == kind && !text(&entry["name"]).contains('/')).cloned()
        };
        let entry = eventually(&format!("{api_version} {kind} to be served"), discover, Option::is_some).unwrap();
        let resource = self.api(api_version, text(&entry["name"]));
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
        if entry["namespaced"] == true { resource.within(namespace) } else { resource }
    }

    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        self.api_of(&object).create(object)
    }

    #[track_caller]
    pub fn try_create(&self, object: Value) -> Result<Reply, ApiError> {
        self.api_of(&object).try_create(object)
    }

    /// Creates the object or merges it into the one that exists. As with kubectl, an unknown field is an error.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Value {
        let resource = self.api_of(object).param("fieldValidation", "Strict");
        let applied = match resource.try_create(object.clone()) {
            Err(error) if error.code == 409 => resource.patch(name(object), object.clone()),
            created => resource.must("create", name(object), created),
        };
        if object["kind"] == "CustomResourceDefinition" {
            resource.wait_for(name(object), |crd| condition(crd, "Established")["status"] == "True");
            // Discovery follows a moment later, and until then a program takes the kind for missing.
            let spec = &applied["spec"];
            for version in items(&spec["versions"]).iter().filter(|version| version["served"] == true) {
                let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
                self.api_of(&json!({"apiVersion": api_version, "kind": spec["names"]["kind"]}));
            }
        }
        applied
    }

    #[track_caller]
    pub fn apply_yaml(&self, yaml: &str) -> Vec<Value> {
        documents(yaml).iter().map(|object| self.apply(object)).collect()
    }
}

#[allow(clippy::needless_pass_by_value, reason = "callers pass `json!` literals")]
impl Resource {
    pub(crate) fn plural(&self) -> &str {
        &self.plural
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self.clone() }
    }

    /// Such as `status` or `approval`.
    pub fn subresource(&self, subresource: &str) -> Self {
        Self { subresource: Some(subresource.into()), ..self.clone() }
    }

    /// Adds a query parameter, such as `fieldSelector`.
    pub fn param(&self, key: &str, value: &str) -> Self {
        let mut resource = self.clone();
        resource.query.push((key.into(), value.into()));
        resource
    }

    pub fn labelled(&self, selector: &str) -> Self {
        self.param("labelSelector", selector)
    }

    pub fn dry_run(&self) -> Self {
        self.param("dryRun", "All")
    }

    pub fn try_get(&self, name: &str) -> Result<Reply, ApiError> {
        self.client.get_path(&self.path(name))
    }

    /// Null if there is no such object, so that `get(name)["status"]` can be polled.
    #[track_caller]
    pub fn get(&self, name: &str) -> Value {
        match self.try_get(name) {
            Err(error) if error.code == 404 => Value::Null,
            found => self.must("get", name, found),
        }
    }

    #[track_caller]
    pub fn list(&self) -> Vec<Value> {
        serde_json::from_value(self.must("list", "", self.try_get(""))["items"].take()).unwrap_or_default()
    }

    #[track_caller]
    pub fn names(&self) -> Vec<String> {
        self.list().iter().map(|object| name(object).into()).collect()
    }

    /// Every change from now on.
    #[track_caller]
    pub fn watch(&self) -> Watch {
        let list = self.must("list", "", self.param("limit", "1").try_get(""));
        self.param("resourceVersion", text(&list["metadata"]["resourceVersion"])).watch_with_existing()
    }

    /// Every version that the object has from just before `action` until just after it.
    #[track_caller]
    pub fn versions_during(&self, name: &str, action: impl FnOnce()) -> Vec<Value> {
        let named = self.param("fieldSelector", &format!("metadata.name={name}"));
        let list = self.must("list", name, named.try_get(""));
        let watch = named.param("resourceVersion", &version_of(&list).to_string()).watch_with_existing();
        let mut versions = items(&list["items"]).to_vec();
        action();
        let newest = version_of(&self.must("get", name, self.try_get(name)));
        while versions.last().is_none_or(|seen| version_of(seen) < newest) {
            let mut event = watch.next_within(PATIENCE).expect("the watch never reported the last version");
            versions.push(event["object"].take());
        }
        versions
    }

    /// Begins with an `ADDED` event for each object that exists.
    pub fn watch_with_existing(&self) -> Watch {
        self.client.watch(&self.param("watch", "true").path(""))
    }

    /// Fills in `apiVersion` if it is missing.
    pub fn try_create(&self, mut object: Value) -> Result<Reply, ApiError> {
        if object["apiVersion"].is_null() {
            object["apiVersion"] = self.api_version.as_str().into();
        }
        self.try_post("", object)
    }

    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        let name = name(&object).to_owned();
        self.must("create", &name, self.try_create(object))
    }

    /// For a subresource such as `token` or `eviction`.
    pub fn try_post(&self, name: &str, body: Value) -> Result<Reply, ApiError> {
        self.send("POST", name, JSON, &body)
    }

    /// A JSON merge patch, or a JSON patch if `patch` is an array.
    pub fn try_patch(&self, name: &str, patch: Value) -> Result<Reply, ApiError> {
        self.send("PATCH", name, if patch.is_array() { "application/json-patch+json" } else { MERGE }, &patch)
    }

    #[track_caller]
    pub fn patch(&self, name: &str, patch: Value) -> Value {
        self.must("patch", name, self.try_patch(name, patch))
    }

    /// Merges `status` into the object's status.
    #[track_caller]
    pub fn patch_status(&self, name: &str, status: Value) -> Value {
        self.subresource("status").patch(name, json!({"status": status}))
    }

    /// Merges lists such as conditions by their key. Built-in kinds only.
    pub fn try_strategic_patch(&self, name: &str, patch: Value) -> Result<Reply, ApiError> {
        self.send("PATCH", name, "application/strategic-merge-patch+json", &patch)
    }

    pub fn try_replace(&self, object: Value) -> Result<Reply, ApiError> {
        self.send("PUT", name(&object), JSON, &object)
    }

    #[track_caller]
    pub fn replace(&self, object: Value) -> Value {
        let name = name(&object).to_owned();
        self.must("replace", &name, self.try_replace(object))
    }

    /// Reads, edits and replaces, again after a conflict.
    #[track_caller]
    pub fn update(&self, name: &str, mut edit: impl FnMut(&mut Value)) -> Value {
        let attempt = || {
            let mut object = self.try_get(name)?.body;
            edit(&mut object);
            self.try_replace(object)
        };
        let is_final = |result: &Result<_, ApiError>| !result.as_ref().is_err_and(|error| error.code == 409);
        self.must("update", name, eventually("an update without conflict", attempt, is_final))
    }

    pub fn try_delete(&self, name: &str) -> Result<Reply, ApiError> {
        self.try_delete_with(name, json!({"propagationPolicy": "Background"}))
    }

    /// `options` are Kubernetes' `DeleteOptions`.
    pub fn try_delete_with(&self, name: &str, options: Value) -> Result<Reply, ApiError> {
        self.send("DELETE", name, JSON, &options)
    }

    #[track_caller]
    pub fn delete(&self, name: &str) {
        self.must("delete", name, self.try_delete(name));
    }

    /// Waits until the object exists and `accept` likes it.
    #[track_caller]
    pub fn wait_for(&self, name: &str, mut accept: impl FnMut(&Value) -> bool) -> Value {
        let look = || self.try_get(name).map(|reply| Compact(reply.body));
        let what = format!("{} {name} to be as expected", self.plural);
        eventually(&what, look, |seen| seen.as_ref().is_ok_and(|object| accept(&object.0))).unwrap().0
    }

    /// Waits until `accept` likes the list.
    #[track_caller]
    pub fn wait_for_list(&self, mut accept: impl FnMut(&[Value]) -> bool) -> Vec<Value> {
        let what = format!("the list of {} to be as expected", self.plural);
        let list = eventually(&what, || Compact(self.list().into()), |seen| accept(items(&seen.0)));
        items(&list.0).to_vec()
    }

    #[track_caller]
    pub fn wait_gone(&self, name: &str) {
        eventually(&format!("{} {name} to go", self.plural), || Compact(self.get(name)), |seen| seen.0.is_null());
    }

    fn send(&self, method: &str, name: &str, content_type: &str, body: &Value) -> Result<Reply, ApiError> {
        self.client.send(method, &self.path(name), content_type, body.to_string().into())
    }

    fn path(&self, name: &str) -> String {
        let group = group_path(&self.api_version);
        let namespace = self.namespace.as_ref().map(|namespace| format!("namespaces/{namespace}")).unwrap_or_default();
        let parts = [&group, &namespace, &self.plural, name, self.subresource.as_deref().unwrap_or_default()];
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        format!("{}?{query}", parts.join("/"))
    }

    #[track_caller]
    fn must(&self, verb: &str, name: &str, result: Result<Reply, ApiError>) -> Value {
        match result {
            Ok(reply) => reply.body,
            Err(error) => panic!("cannot {verb} {} {name}: {error}", self.plural),
        }
    }
}

/// Prints objects as JSON without their managed fields, and with the status before the long spec.
struct Compact(Value);

impl fmt::Debug for Compact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Value::Array(objects) = &self.0 {
            return formatter.debug_list().entries(objects.iter().cloned().map(Compact)).finish();
        }
        let Some(mut object) = self.0.as_object().cloned() else { return write!(formatter, "{}", self.0) };
        object.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("managedFields"));
        object.iter().rev().try_for_each(|(field, value)| write!(formatter, "\n  {field}: {value}"))
    }
}
