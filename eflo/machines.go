package eflo

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterkit/clusterkit"
)

// Machines returns the machine types that the account may use. Lingjun tells
// neither its stock nor which zones have a type, so each zone of the region is
// [clusterkit.StockUnknown]. [Client.ListFreeNodes] has the machines that the
// account can attach now.
func (c *Client) Machines(ctx context.Context, f clusterkit.MachineFilter) ([]clusterkit.Machine, error) {
	types, err := c.ListMachineTypes(ctx, ListMachineTypesOptions{})
	if err != nil {
		return nil, err
	}
	zones, err := c.ListZones(ctx, ListZonesOptions{})
	if err != nil {
		return nil, err
	}
	zones = slices.DeleteFunc(zones, func(z Zone) bool { return f.Zone != "" && z.ID != f.Zone })
	var machines []clusterkit.Machine
	for _, t := range types {
		if len(f.Names) > 0 && !slices.Contains(f.Names, t.Name) || f.Zone != "" && len(zones) == 0 {
			continue
		}
		m := t.machine()
		for _, z := range zones {
			m.Stock[z.ID] = clusterkit.StockUnknown
		}
		machines = append(machines, m)
	}
	return machines, nil
}

// machine reads the descriptions, and leaves zero what it cannot read.
func (m MachineType) machine() clusterkit.Machine {
	machine := clusterkit.Machine{Name: m.Name, CPUs: m.TotalCPUCore, Stock: map[string]clusterkit.Stock{}}
	gpus, model := counted(m.GPUInfo)
	machine.GPUs, machine.GPUModel = gpus, strings.TrimSuffix(model, " GPU")
	modules, module := counted(m.MemoryInfo)
	size, _, _ := strings.Cut(module, "GB")
	if gigabytes, err := strconv.Atoi(size); err == nil {
		machine.MemoryMiB = modules * gigabytes << 10
	}
	if strings.Contains(m.CPUInfo, "Intel") || strings.Contains(m.CPUInfo, "AMD") {
		machine.Arch = "amd64"
	}
	return machine
}

// counted reads a description such as "32x 64GB DDR4 3200 Memory".
func counted(description string) (count int, part string) {
	number, part, _ := strings.Cut(description, "x ")
	if count, err := strconv.Atoi(number); err == nil {
		return count, part
	}
	return 0, ""
}
