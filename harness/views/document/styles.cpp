#include "views/document/styles.hpp"

#include <array>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace funnel::reporting {

namespace {

struct Colour {
  std::string_view name;
  const char* light;
  const char* dark;
};

// No name starts with another.
constexpr std::array<Colour, 22> kPalette{{
    {"$paper", "#ffffff", "#12161c"}, {"$ink", "#1a212b", "#e7ebf0"},
    {"$dim", "#566170", "#a3aebc"},   {"$rule", "#d9dee5", "#333c48"},
    {"$panel", "#f3f5f8", "#1c222b"}, {"$caution", "#a86500", "#e3b04b"},
    {"$note", "#fff7e3", "#2a2415"},  {"$neck", "#b93c0b", "#ff9461"},
    {"$warm", "#f8c9ac", "#7a4326"},  {"$cool", "#c3d9f0", "#2b4d73"},
    {"$look0", "#1a62ad", "#6cb2f7"}, {"$look1", "#b93c0b", "#ff9461"},
    {"$look2", "#0b7a5c", "#4fd1a5"}, {"$look3", "#8a45b0", "#d29cf2"},
    {"$look4", "#856900", "#e3cb5a"}, {"$look5", "#566170", "#a3aebc"},
    {"$heat0", "#f0f5fb", "#19222e"}, {"$heat1", "#dae8f7", "#1c3049"},
    {"$heat2", "#bfd8f2", "#1f3f64"}, {"$heat3", "#a0c5eb", "#224e80"},
    {"$heat4", "#7fb0e3", "#255d9c"}, {"$amber", "#f2b33d", "#e3b04b"},
}};

constexpr const char* kPage = R"(
:root{color-scheme:light dark}
body{margin:0 auto;padding:24px 16px 48px;max-width:720px;overflow-wrap:anywhere;
font:16px/1.5 system-ui,-apple-system,"Segoe UI",Roboto,sans-serif;-webkit-text-size-adjust:100%}
h1{font-size:1.1rem;margin:0 0 .3rem}
h2{font-size:1.25rem}
h3,h4,h5,h6{font-size:1.05rem}
h2,h3,h4,h5,h6{margin:0 0 .5rem;line-height:1.3}
p,ul{margin:.6rem 0}
ul{padding-left:1.2rem}
section,details.section{margin-top:1.75rem;padding-top:1rem;border-top:1px solid}
details.section{margin-top:1rem}
summary{cursor:pointer}
summary>*{display:inline;font-size:1.05rem}
.headline{font-size:1.5rem;font-weight:700;line-height:1.25;margin:1.2rem 0 .9rem}
.headline~.headline{font-size:1.2rem}
section .headline,details .headline{font-size:1.2rem;margin-top:.6rem}
.notice{padding:.5rem .75rem;border-left:4px solid;font-size:.9rem;white-space:pre-line}
dl{display:grid;grid-template-columns:repeat(auto-fit,minmax(150px,1fr));gap:8px;margin:.9rem 0}
dl>div{display:flex;flex-direction:column;padding:.6rem .75rem;border-radius:6px}
dt,dd{margin:0;font-size:.8rem}
dd.value{order:-1;font-size:1.3rem;font-weight:700}
figure{margin:1.75rem 0;break-inside:avoid}
figcaption{font-weight:700;margin-bottom:.6rem}
figure p,figure summary{font-size:.85rem;margin:.4rem 0}
svg{display:block;width:100%;height:auto}
svg.narrow{display:none;max-width:440px}
pre{margin:0 0 .8rem;padding:.5rem .7rem;border-radius:6px;background:#8882;font-size:.85rem;white-space:pre-wrap;overflow-wrap:anywhere}
.gallery{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(300px,100%),1fr));gap:24px 40px}
svg.small{max-width:440px;margin-top:.4rem}
.scroll{overflow-x:auto;margin:.75rem 0}
table{border-collapse:collapse;width:100%;font-size:.85rem;font-variant-numeric:tabular-nums}
th,td{padding:.35rem .9rem .35rem 0;text-align:left;vertical-align:top;border-bottom:1px solid;
overflow-wrap:break-word;max-width:24em}
th{vertical-align:bottom}
th:last-child,td:last-child{padding-right:0}
td.long{min-width:11em;overflow-wrap:anywhere}
.r{text-align:right}
td.r span{white-space:nowrap}
@media screen and (max-width:660px){svg.wide{display:none}svg.narrow{display:block}
.headline{font-size:1.25rem}}
)";

constexpr const char* kPageColours = R"(
body{background:$paper;color:$ink}
dt,dd,th,figure p,figure summary{color:$dim}
dd.value{color:$ink}
dl>div{background:$panel}
section,details.section,th,td{border-color:$rule}
.notice{background:$note;border-color:$caution}
)";

constexpr const char* kPicture = R"(
svg text{font:13px system-ui,-apple-system,"Segoe UI",Roboto,sans-serif}
svg .bold{font-weight:700}
svg .middle{text-anchor:middle}
svg .end{text-anchor:end}
svg .curve{stroke-width:2;stroke-linejoin:round}
svg .dashed{stroke-dasharray:5 4}
svg .hollow{stroke-width:1.5}
svg .stripes{stroke-width:14;stroke-dasharray:3 2}
svg .halo{paint-order:stroke;stroke-width:3;stroke-linejoin:round}
)";

constexpr const char* kPictureColours = R"(
svg text{fill:$ink}
svg .paper{fill:$paper}
svg .dim{fill:$dim}
svg .alert{fill:$neck}
svg .halo{stroke:$paper}
svg .inverse{fill:$paper}
svg .grid{stroke:$rule}
svg .rule{stroke:$dim}
svg .whisker{stroke:$ink}
svg .taper{fill:$panel;stroke:$rule}
svg .stage{fill:$cool;stroke:$paper}
svg .beside-slowest{fill:$warm;stroke:$paper}
svg .slowest{fill:$neck;stroke:$paper}
svg .outline{fill:none;stroke:$dim}
svg .flame{fill:$look1;fill-opacity:.25}
svg .look0{fill:$look0;stroke:$look0}
svg .look1{fill:$look1;stroke:$look1}
svg .look2{fill:$look2;stroke:$look2}
svg .look3{fill:$look3;stroke:$look3}
svg .look4{fill:$look4;stroke:$look4}
svg .look5{fill:$look5;stroke:$look5}
svg .pale{fill:$heat3}
svg .hollow{fill:$paper}
svg .heat0{fill:$heat0}
svg .heat1{fill:$heat1}
svg .heat2{fill:$heat2}
svg .heat3{fill:$heat3}
svg .heat4{fill:$heat4}
svg .launches{fill:$amber}
svg .unknown{fill:$rule}
svg .plain{stroke:none}
)";

std::string coloured(std::string rules, const char* Colour::* theme) {
  for (const Colour& colour : kPalette) {
    rules = replaced(std::move(rules), colour.name, colour.*theme);
  }
  return rules;
}

// Without CSS variables, which many viewers of SVG files lack. Paper is always light.
std::string themed(const char* rules) {
  return coloured(rules, &Colour::light) + "@media screen and (prefers-color-scheme:dark){" +
         coloured(rules, &Colour::dark) + "}\n";
}

}  // namespace

std::string page_style() { return kPage + themed(kPageColours); }

std::string picture_style() {
  return kPicture + themed(kPictureColours) + "svg polyline[points]{fill:none}\n";
}

}  // namespace funnel::reporting
