// Package reference is what the reference server does, whichever SDK serves it.
//
// A handler only computes on its input. It gives its result in wire form, for an adapter to put into its SDK's types.
package reference

import (
	"log"
	"os"
	"path/filepath"

	"mcp-skew.invalid/adapter/go_common/declared"
)

// The reference's data, by file. Main reads it for a server.
var Server, Tools, Resources, Templates, Prompts, Authorization declared.Part

// The members of an item that its listing has, beside its name and a tool's schemas.
var listedMembers = []string{
	"title", "description", "icons", "annotations", "_meta", "execution",
	"uri", "uriTemplate", "mimeType", "size", "arguments",
}

// load reads the data from the folder that the harness names.
func load() {
	files := declared.Object{}
	data := declared.New(files)
	read := func(name string) declared.Part {
		text, err := os.ReadFile(filepath.Join(os.Getenv("MCP_SKEW_REFERENCE"), name+".json"))
		if err == nil {
			files[name], err = declared.Parse(text)
		}
		if err != nil {
			log.Fatal(err)
		}
		return data.At(name)
	}
	Server, Tools, Prompts = read("server"), read("tools"), read("prompts")
	Resources, Templates, Authorization = read("resources"), read("templates"), read("authorization")
	// Numbers have 64 bits. The SDKs have no log level of their own, and write the results of the lists themselves.
	Server.Omit("numbers", "logLevel", "results", "fixedLists")
	// Go has no union of a flag and a stream.
	Tools.Omit("upload")
}

// Listing is an item as its list shows it.
func Listing(item declared.Part) declared.Part {
	return item.Only(listedMembers...).With("name", item.Name())
}

// A Builder declares an item on an SDK's server, or omits it.
type Builder interface {
	DeclareTool(tool declared.Part)
	DeclarePrompt(prompt declared.Part)
	DeclareResource(resource declared.Part)
	DeclareTemplate(template declared.Part)
}

// AddLasting declares the items that exist from the start.
func AddLasting(builder Builder) {
	addItems(builder, false)
}

// AddTransient declares the items that the tool shelve adds.
func AddTransient(builder Builder) {
	addItems(builder, true)
}

func addItems(builder Builder, areTransient bool) {
	add := func(items declared.Part, declare func(declared.Part)) {
		for _, item := range items.Parts() {
			if item.Has("transient") == areTransient {
				declare(item)
			}
		}
	}
	add(Tools, builder.DeclareTool)
	add(Prompts, builder.DeclarePrompt)
	add(Resources, builder.DeclareResource)
	add(Templates, builder.DeclareTemplate)
}

// TransientNames are those of the items that the tool shelve removes.
func TransientNames(items declared.Part) (names []string) {
	for _, item := range items.Parts() {
		if item.Has("transient") {
			names = append(names, item.Name())
		}
	}
	return names
}
