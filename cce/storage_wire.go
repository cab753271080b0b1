package cce

import (
	"cmp"

	"github.com/clusterkit/clusterkit/internal/shape"
)

type wireStorage struct {
	Selectors []wireSelector     `json:"storageSelectors"`
	Groups    []wireStorageGroup `json:"storageGroups"`
}

type wireSelector struct {
	Name        string          `json:"name"`
	StorageType string          `json:"storageType"`
	MatchLabels wireMatchLabels `json:"matchLabels,omitzero"`
}

type wireMatchLabels struct {
	Size       string     `json:"size,omitzero"`
	VolumeType VolumeType `json:"volumeType,omitzero"`
	Encrypted  string     `json:"metadataEncrypted,omitzero"`
	KeyID      string     `json:"metadataCmkid,omitzero"`
	Count      string     `json:"count,omitzero"`
	// No spec sets these, but an update must send them back.
	IOPS       string `json:"iops,omitzero"`
	Throughput string `json:"throughput,omitzero"`
}

type wireStorageGroup struct {
	Name          string      `json:"name"`
	CCEManaged    *bool       `json:"cceManaged,omitzero"`
	SelectorNames []string    `json:"selectorNames"`
	VirtualSpaces []wireSpace `json:"virtualSpaces"`
}

type wireSpace struct {
	Name    string  `json:"name"`
	Size    string  `json:"size"`
	LVM     wireLVM `json:"lvmConfig,omitzero"`
	Runtime wireLVM `json:"runtimeConfig,omitzero"`
}

type wireLVM struct {
	Type string `json:"lvType"`
	Path string `json:"path,omitzero"`
}

func (s *Storage) wire() *wireStorage {
	if s == nil {
		return nil
	}
	return &wireStorage{
		Selectors: shape.Map(s.Selectors, func(s StorageSelector) wireSelector {
			return wireSelector{s.Name, cmp.Or(s.Type, "evs"), wireMatchLabels{
				Size: numberText(s.MatchLabelSize), VolumeType: s.MatchLabelVolumeType, Count: numberText(s.MatchLabelCount),
				Encrypted: numberText(s.MatchLabelMetadataEncrypted), KeyID: s.MatchLabelMetadataCmkid,
			}}
		}),
		Groups: shape.Map(s.Groups, func(g StorageGroup) wireStorageGroup {
			return wireStorageGroup{g.Name, g.CCEManaged, g.SelectorNames, shape.Map(g.VirtualSpaces, VirtualSpace.wire)}
		}),
	}
}

func (s VirtualSpace) wire() wireSpace {
	if s.LVMPath != "" {
		s.LVMLVType = cmp.Or(s.LVMLVType, "linear") // required once its object is sent
	}
	return wireSpace{s.Name, s.Size, wireLVM{s.LVMLVType, s.LVMPath}, wireLVM{Type: s.RuntimeLVType}}
}

func (w *wireStorage) spec() *Storage {
	if w == nil || len(w.Selectors)+len(w.Groups) == 0 {
		return nil
	}
	space := func(s wireSpace) VirtualSpace {
		return VirtualSpace{Name: s.Name, Size: s.Size, LVMLVType: s.LVM.Type, LVMPath: s.LVM.Path, RuntimeLVType: s.Runtime.Type}
	}
	return &Storage{
		Selectors: shape.Map(w.Selectors, func(s wireSelector) StorageSelector {
			l := s.MatchLabels
			return StorageSelector{
				Name: s.Name, Type: s.StorageType,
				MatchLabelSize: numberOf(l.Size), MatchLabelVolumeType: l.VolumeType, MatchLabelCount: numberOf(l.Count),
				MatchLabelMetadataEncrypted: numberOf(l.Encrypted), MatchLabelMetadataCmkid: l.KeyID,
			}
		}),
		Groups: shape.Map(w.Groups, func(g wireStorageGroup) StorageGroup {
			return StorageGroup{g.Name, g.CCEManaged, g.SelectorNames, shape.Map(g.VirtualSpaces, space)}
		}),
	}
}
