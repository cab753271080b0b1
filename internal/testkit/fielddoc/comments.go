package fielddoc

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

// comments are the doc comments of a package's fields, by "Type.Field".
type comments map[string]string

func readComments(t *testing.T, dir string) comments {
	all := comments{}
	for _, path := range testkit.Must(filepath.Glob(filepath.Join(dir, "*.go")))(t) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file := testkit.Must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution))(t)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				all.add(spec)
			}
		}
	}
	return all
}

func (c comments) add(spec *ast.TypeSpec) {
	block, ok := spec.Type.(*ast.StructType)
	if !ok {
		return
	}
	for _, f := range block.Fields.List {
		for _, name := range f.Names {
			c[spec.Name.Name+"."+name.Name] = f.Doc.Text() + f.Comment.Text()
		}
	}
}

var (
	marker  = regexp.MustCompile(`(?m)^\+.*$`) // for controller-gen
	docLink = regexp.MustCompile(`\[([A-Za-z]\w*(?:\.\w+)*)\]`)
)

// describe turns "Required. Size is the count of nodes." into "The count of nodes."
func describe(field, comment string) (meaning string, required bool) {
	meaning = strings.Join(strings.Fields(marker.ReplaceAllString(comment, "")), " ")
	meaning, required = strings.CutPrefix(meaning, "Required.")
	meaning = strings.TrimSpace(docLink.ReplaceAllString(meaning, "$1"))
	for _, subject := range []string{field + " is ", field + " are ", field + " "} {
		if rest, ok := strings.CutPrefix(meaning, subject); ok && !strings.HasPrefix(rest, "and ") {
			return strings.ToUpper(rest[:1]) + rest[1:], required
		}
	}
	return meaning, required
}
