/* SPDX-License-Identifier: MIT */

#include "control/dispatch.h"

#include <string.h>

#include "control/protocol.h"

static const char service_description[] =
	"interface " VARLINK_SERVICE "\n"
	"\n"
	"method GetInfo() -> (\n"
	"  vendor: string,\n"
	"  product: string,\n"
	"  version: string,\n"
	"  url: string,\n"
	"  interfaces: []string\n"
	")\n"
	"\n"
	"method GetInterfaceDescription(interface: string) -> (description: string)\n"
	"\n"
	"error InterfaceNotFound (interface: string)\n"
	"error MethodNotFound (method: string)\n"
	"error MethodNotImplemented (method: string)\n"
	"error InvalidParameter (parameter: string)\n";

static void get_info(struct varlink_call *call, json_object *parameters, void *userdata)
{
	json_object *info = json_object_new_object(), *interfaces = json_object_new_array();
	const struct varlink_interface *interface = userdata;

	json_set_text(info, "vendor", PACKAGE_NAME);
	json_set_text(info, "product", PACKAGE_NAME);
	json_set_text(info, "version", PACKAGE_VERSION);
	json_set_text(info, "url", "man:tracerd(8)");
	json_append(interfaces, json_text(VARLINK_SERVICE));
	json_append(interfaces, json_text(interface->name));
	json_set(info, "interfaces", interfaces);
	varlink_reply(call, info);
}

static void get_description(struct varlink_call *call, json_object *parameters, void *userdata)
{
	const char *name = json_get_text(parameters, "interface");
	const struct varlink_interface *interface = userdata;
	json_object *reply;

	if (!name) {
		varlink_invalid_parameter(call, "interface");
		return;
	}
	if (strcmp(name, interface->name) != 0 && strcmp(name, VARLINK_SERVICE) != 0) {
		varlink_error(call, VARLINK_SERVICE ".InterfaceNotFound", "interface", name);
		return;
	}
	reply = json_object_new_object();
	json_set_text(reply, "description",
		      strcmp(name, VARLINK_SERVICE) == 0 ? service_description
							 : interface->description);
	varlink_reply(call, reply);
}

static const struct varlink_method service_methods[] = {
	{.name = "GetInfo", .handler = get_info},
	{.name = "GetInterfaceDescription",
	 .handler = get_description,
	 .parameters = {{"interface", json_type_string}}},
	{},
};

static bool accepts(const struct varlink_method *method, const char *name, const json_object *value)
{
	for (size_t i = 0; i < ELEMENTS(method->parameters) && method->parameters[i].name; i++)
		if (strcmp(method->parameters[i].name, name) == 0)
			return !value || json_object_is_type(value, method->parameters[i].type);
	return false;
}

static const char *find_bad_parameter(const struct varlink_method *method, json_object *message)
{
	json_object *parameters = json_object_object_get(message, "parameters");

	if (json_get_bool(message, "upgrade") != method->upgrades)
		return "upgrade";
	if (!parameters)
		return NULL;
	if (!json_object_is_type(parameters, json_type_object))
		return "parameters";
	json_object_object_foreach(parameters, name, value)
		if (!accepts(method, name, value))
			return name;
	return NULL;
}

void varlink_dispatch(const struct varlink_interface *interface, struct varlink_call *call,
		      json_object *message, void *userdata)
{
	const char *full_name = json_get_text(message, "method"), *bad;
	const char *dot = strrchr(full_name, '.') ?: full_name;
	CLEANUP(free) char *prefix = strndup(full_name, dot - full_name);
	const struct varlink_method *method;

	if (prefix && strcmp(prefix, interface->name) == 0) {
		method = interface->methods;
	} else if (prefix && strcmp(prefix, VARLINK_SERVICE) == 0) {
		method = service_methods;
		userdata = (void *)interface;
	} else {
		varlink_error(call, VARLINK_SERVICE ".InterfaceNotFound", "interface", prefix);
		return;
	}

	while (method->name && strcmp(method->name, dot + 1) != 0)
		method++;
	if (!method->name) {
		varlink_error(call, VARLINK_SERVICE ".MethodNotFound", "method", full_name);
		return;
	}

	bad = find_bad_parameter(method, message);
	if (bad)
		varlink_invalid_parameter(call, bad);
	else
		method->handler(call, json_get(message, "parameters", json_type_object), userdata);
}
