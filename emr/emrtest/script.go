package emrtest

import (
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit/internal/fake"
)

type scriptFacts struct {
	ScriptName, ScriptPath, ExecutionMoment, ExecutionFailStrategy string

	ScriptArgs   *string `json:",omitempty"`
	NodeSelector struct {
		NodeSelectType                            string
		NodeGroupIDs                              []string `json:"NodeGroupIds,omitempty"`
		NodeNames, NodeGroupNames, NodeGroupTypes []string `json:",omitempty"`
	}
}

type scriptInput struct {
	scriptFacts
	Priority int
}

type script struct {
	scriptFacts
	ScriptID string `json:"ScriptId"`
}

// scriptsFault returns what is wrong with adding scripts to so many others, or "".
func scriptsFault(others int, scripts []scriptInput) string {
	for _, s := range scripts {
		switch {
		case s.ScriptName == "" || !strings.HasPrefix(s.ScriptPath, "oss://"):
			return "A script needs a name, and a path in OSS."
		case s.ExecutionFailStrategy != "FAILED_CONTINUE" && s.ExecutionFailStrategy != "FAILED_BLOCK":
			return "The ExecutionFailStrategy is not valid."
		case !slices.Contains([]string{"CLUSTER", "NODE_GROUP", "NODE"}, s.NodeSelector.NodeSelectType):
			return "The NodeSelectType is not valid."
		}
	}
	if others+len(scripts) > 10 {
		return "A cluster has at most 10 bootstrap scripts."
	}
	return ""
}

// addScripts lets two scripts share a name, and returns the ID of only the last.
func (s *Server) addScripts(c *cluster, scripts []scriptInput) (id string) {
	for _, input := range scripts {
		id = "cs-" + s.world.Hex(16)
		c.Scripts = append(c.Scripts, script{input.scriptFacts, id})
	}
	return id
}

// ofScripts names no cluster for another type of script than the one that the fake keeps.
type ofScripts struct {
	inCluster
	ScriptType string
}

func (p ofScripts) cluster() string {
	if p.ScriptType != "BOOTSTRAP" {
		return ""
	}
	return p.ClusterID
}

type listScriptsParams struct {
	ofScripts
	paging
}

func (s *Server) listScripts(_ *fake.Request, c *cluster, p listScriptsParams) fake.Reply {
	return paged(s, "Scripts", p.paging, c.Scripts)
}

type createScriptsParams struct {
	ofScripts
	Scripts []scriptInput
}

func (s *Server) createScripts(_ *fake.Request, c *cluster, p createScriptsParams) fake.Reply {
	if len(p.Scripts) == 0 {
		return s.missing("Scripts")
	}
	if fault := scriptsFault(len(c.Scripts), p.Scripts); fault != "" {
		return s.invalid("%s", fault)
	}
	return s.ok(fields{"ScriptId": s.addScripts(c, p.Scripts)})
}

type oneScript struct {
	ofScripts
	ScriptID string `json:"ScriptId"`
}

func (p oneScript) in(c *cluster) int {
	return slices.IndexFunc(c.Scripts, func(s script) bool { return s.ScriptID == p.ScriptID })
}

type updateScriptParams struct {
	oneScript
	Script scriptInput
}

// updateScript keeps the arguments unless they are given.
func (s *Server) updateScript(_ *fake.Request, c *cluster, p updateScriptParams) fake.Reply {
	at := p.in(c)
	if fault := scriptsFault(0, []scriptInput{p.Script}); fault != "" || at < 0 {
		return s.invalid("The script or its ID is not valid. %s", fault)
	}
	if p.Script.ScriptArgs == nil {
		p.Script.ScriptArgs = c.Scripts[at].ScriptArgs
	}
	c.Scripts[at].scriptFacts = p.Script.scriptFacts
	return s.ok(nil)
}

func (s *Server) deleteScript(_ *fake.Request, c *cluster, p oneScript) fake.Reply {
	at := p.in(c)
	if at < 0 {
		return s.invalid("The ScriptId is not valid.")
	}
	c.Scripts = slices.Delete(c.Scripts, at, at+1)
	return s.ok(nil)
}
