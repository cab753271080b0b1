package eflotest

import "github.com/clusterkit/clusterkit/internal/fake"

type machineType struct {
	Name, Type, NodeCount string
	BondNum               int
	TotalCPUCore          int    `json:"TotalCpuCore"`
	GPUInfo               string `json:"GpuInfo"`
	CPUInfo               string `json:"CpuInfo"`
	MemoryInfo            string
}

func (s *Server) listMachineTypes(_ *fake.Request, p struct{ Name string }) fake.Reply {
	types := []machineType{
		{MachineType, "Public", "0", 5, 96, "8x Made-up 96GB X1 GPU", "2x Intel Made-up 48C CPU", "32x 64GB DDR5 4800 Memory"},
		{"efg1.nvga1n", "Public", "0", 2, 48, "8x Made-up 80GB X0 GPU", "2x Intel Made-up 24C CPU", "16x 64GB DDR4 3200 Memory"},
	}
	return s.ok(struct{ MachineTypes []machineType }{fake.Where(types, func(m machineType) bool { return matches(p.Name, m.Name) })})
}

type imageParams struct{ Architecture, ImageVersion, Platform string }

type image struct {
	imageParams
	ImageID                    string `json:"ImageId"`
	ImageName, ReleaseFileSize string
}

func imageName(id string) string {
	if id == "" {
		return ""
	}
	return "image-" + id
}

// listImages gives a NextToken, though the call takes none.
func (s *Server) listImages(_ *fake.Request, p imageParams) fake.Reply {
	const newer = "i190000000000000000002"
	images := []image{
		{imageParams{"x86_64", "1.0", "Ubuntu"}, ImageID, imageName(ImageID), "5.8G"},
		{imageParams{"x86_64", "2.0", "Ubuntu"}, newer, imageName(newer), "6.1G"},
	}
	return s.ok(struct {
		NextToken string
		Images    []image
	}{"page+2", fake.Where(images, func(i image) bool {
		return matches(p.Architecture, i.Architecture) && matches(p.ImageVersion, i.ImageVersion) && matches(p.Platform, i.Platform)
	})})
}

type language struct{ AcceptLanguage string }

// localName is Chinese unless English is asked for.
func (l language) localName() string {
	if l.AcceptLanguage == "en-US" {
		return "Ulanqab"
	}
	return "乌兰察布"
}

func (s *Server) describeZones(_ *fake.Request, l language) fake.Reply {
	type zone struct {
		ZoneID    string `json:"ZoneId"`
		LocalName string
	}
	return s.ok(struct{ Zones []zone }{[]zone{{region + "-a", l.localName() + " A"}, {Zone, l.localName() + " B"}}})
}

func (s *Server) describeRegions(_ *fake.Request, l language) fake.Reply {
	type item struct {
		RegionID  string `json:"RegionId"`
		LocalName string
	}
	return s.ok(struct{ Regions []item }{[]item{{region, l.localName()}}})
}
