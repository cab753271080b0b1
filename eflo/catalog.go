package eflo

import (
	"context"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// MachineType is a kind of machine. Its descriptions are for people to read.
type MachineType struct {
	Name         string // for [NodeGroup.MachineType]
	Type         string // such as "Public"
	BondNum      int    // how many bonds an [IpAllocationPolicy] can name
	TotalCPUCore int

	CPUInfo, GPUInfo, MemoryInfo, DiskInfo, NetworkInfo string
}

func (m MachineType) key() string { return m.Name }

// ListMachineTypesOptions are filters. There are none yet.
type ListMachineTypesOptions struct{}

// ListMachineTypes returns the machine types that the account may use.
func (c *Client) ListMachineTypes(ctx context.Context, _ ListMachineTypesOptions) ([]MachineType, error) {
	return readCatalog[MachineType](ctx, c, "ListMachineTypes", nil)
}

// Image is a system image.
type Image struct {
	ID                         string // for [NodeGroup.ImageID]
	Name, Version, Description string
	Platform                   string // the operating system
	Architecture               string // such as "x86_64"
}

type wireImage struct {
	ID                     string `json:"ImageId"`
	Name                   string `json:"ImageName"`
	Version                string `json:"ImageVersion"`
	Description            string
	Platform, Architecture string
}

func (w wireImage) key() string { return w.ID }

// ListImagesOptions are filters, each on the field of [Image] with its name.
type ListImagesOptions struct {
	Version, Platform, Architecture string
}

// ListImages returns the images that pass the filters.
func (c *Client) ListImages(ctx context.Context, o ListImagesOptions) ([]Image, error) {
	form := alibaba.Params{"ImageVersion": o.Version, "Platform": o.Platform, "Architecture": o.Architecture}
	images, err := readCatalog[wireImage](ctx, c, "ListImages", form)
	return shape.Map(images, func(w wireImage) Image { return Image(w) }), err
}

// Zone is a zone of the client's region.
type Zone struct {
	ID   string // for [NodeGroup.AZ]
	Name string // in English
}

type wireZone struct {
	ID   string `json:"ZoneId"`
	Name string `json:"LocalName"`
}

func (w wireZone) key() string { return w.ID }

// ListZonesOptions are filters. There are none yet.
type ListZonesOptions struct{}

// ListZones returns the zones in which Lingjun is offered.
func (c *Client) ListZones(ctx context.Context, _ ListZonesOptions) ([]Zone, error) {
	zones, err := readCatalog[wireZone](ctx, c, "DescribeZones", alibaba.Params{"AcceptLanguage": "en-US"})
	return shape.Map(zones, func(w wireZone) Zone { return Zone(w) }), err
}

// readCatalog reads one page: these replies may hold a token, but the calls take none.
func readCatalog[T listed](ctx context.Context, c *Client, action string, form alibaba.Params) ([]T, error) {
	var p page[T]
	if err := c.read(ctx, action, form, &p); err != nil {
		return nil, err
	}
	return p.items(), nil
}
