package statement

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strings"
)

const (
	maxDirectoryBytes = 1 << 20
	maxUnpackedBytes  = 4 << 30
	// A sheet packs to about a tenth. Beyond a small allowance, far more than that is a zip bomb.
	maxUnpackRatio       = 200
	unpackAllowanceBytes = 16 << 20
	maxSheets            = 256
)

// workbook reads xlsx straight from its zip file. The libraries for it load the whole file into memory first.
type workbook struct {
	parts    map[string]*zip.File
	strings  sharedStrings
	from1904 bool
}

func readWorkbook(file *io.SectionReader, layout Layout, each func(Line) error) ([]Statement, error) {
	w, err := openWorkbook(file)
	if err != nil {
		return nil, err
	}
	defer w.strings.file.close()
	sheets, err := w.sheets()
	if err != nil {
		return nil, err
	}
	return readTable(sheets, layout, each)
}

// rationed fails once its bytes are spent.
type rationed struct {
	io.ReaderAt
	leftBytes int64
}

func (r *rationed) ReadAt(into []byte, offset int64) (int, error) {
	if r.leftBytes -= int64(len(into)); r.leftBytes < 0 {
		return 0, errors.New("it lists too many parts")
	}
	return r.ReaderAt.ReadAt(into, offset)
}

func openWorkbook(file *io.SectionReader) (*workbook, error) {
	source := &rationed{file, maxDirectoryBytes} // The zip directory is held in memory.
	archive, err := zip.NewReader(source, file.Size())
	if err != nil {
		return nil, refuse("the workbook is damaged or incomplete: %v", err)
	}
	source.leftBytes = 1 << 62
	w := &workbook{parts: map[string]*zip.File{}}
	// archive/zip fails a part that is longer than it declares.
	left := min(maxUnpackedBytes, uint64(max(file.Size(), 0))*maxUnpackRatio+unpackAllowanceBytes)
	for _, part := range archive.File {
		if part.UncompressedSize64 > left {
			return nil, refuse("the workbook unpacks to more than %d times its size, or to more than 4 GiB; save it as CSV", maxUnpackRatio)
		}
		left -= part.UncompressedSize64
		w.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	return w, nil
}

func (w *workbook) walk(name string, visit xmlVisitor) error {
	part := w.parts[strings.ToLower(name)]
	if part == nil {
		return refuse("it is a zip file but no xlsx workbook, as it lacks %s; unpack it, or save it as xlsx or CSV", quote(name))
	}
	content, err := part.Open()
	if err != nil {
		return refuse("the workbook is damaged: %s: %v", quote(name), err)
	}
	defer content.Close()
	err = walkXML(content, visit)
	if malformed, ok := errors.AsType[malformedXML](err); ok {
		return refuse("the workbook is damaged: %s: %v", quote(name), malformed)
	}
	return err
}

// walkTags is for the parts that say everything in attributes.
func (w *workbook) walkTags(name string, open func(xml.StartElement)) error {
	return w.walk(name, xmlVisitor{
		open:  func(element xml.StartElement) error { open(element); return nil },
		close: func(string, []byte) error { return nil },
	})
}

// sheets loads the shared strings, and returns the visible sheets in their order, then the hidden ones.
func (w *workbook) sheets() ([]grid, error) {
	var visible, hidden []string
	err := w.walkTags("xl/workbook.xml", func(element xml.StartElement) {
		switch name, state := element.Name.Local, attribute(element, "state"); {
		case name == "workbookPr":
			w.from1904 = field{text: []byte(attribute(element, "date1904"))}.isTrue()
		case name != "sheet" || len(visible)+len(hidden) == maxSheets:
		case state == "" || state == "visible":
			visible = append(visible, clip(attribute(element, "id"), maxHeaderBytes))
		default:
			hidden = append(hidden, clip(attribute(element, "id"), maxHeaderBytes))
		}
	})
	if err != nil {
		return nil, err
	}
	targets, stringsPart, err := w.relationships()
	if err == nil && stringsPart != "" {
		err = w.walk(stringsPart, w.strings.loader())
	}
	var grids []grid
	seen := map[string]bool{"": true}
	for _, id := range append(visible, hidden...) {
		if part := targets[id]; !seen[part] {
			seen[part] = true
			grids = append(grids, grid{from1904: w.from1904, scan: func(visit func(row) error) error {
				s := sheet{strings: &w.strings, visit: visit}
				return w.walk(part, xmlVisitor{s.open, s.close})
			}})
		}
	}
	return grids, err
}

// relationships returns the part of each worksheet by its id, and the part with the shared strings.
func (w *workbook) relationships() (sheets map[string]string, stringsPart string, err error) {
	sheets = map[string]string{}
	err = w.walkTags("xl/_rels/workbook.xml.rels", func(element xml.StartElement) {
		target, absolute := strings.CutPrefix(strings.ToLower(clip(attribute(element, "Target"), maxHeaderBytes)), "/")
		if !absolute {
			target = path.Join("xl", target)
		}
		switch kind := path.Base(attribute(element, "Type")); {
		case kind == "sharedStrings" && w.parts[target] != nil:
			stringsPart = target
		case kind == "worksheet" && len(sheets) < maxSheets:
			sheets[clip(attribute(element, "Id"), maxHeaderBytes)] = target
		}
	})
	return sheets, stringsPart, err
}
