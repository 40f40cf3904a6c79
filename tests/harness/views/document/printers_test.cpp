#include <gmock/gmock.h>

#include "views/document/document.hpp"
#include "views/document/line_chart.hpp"

namespace funnel::reporting {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Text, SetsOffSectionsAndLeavesOutWhatOnlyAPageHasRoomFor) {
  const Figure drawn{.title = "A picture", .draw = [](Canvas& /*canvas*/) { return 10.0; }};
  Figure both = drawn;
  both.brief = {Table{{"name", "rate", "more"}, "lrl", {{"a", "1", "unseen"}}, 2}};
  const Section document{
      "Title",
      {Headline{"One."}, drawn, details("Folded", {Paragraph{"Detail."}}), group({Paragraph{}}),
       Paragraph{"Two."}, both, group({Paragraph{"Three."}})}};
  EXPECT_EQ(text_of(document, Style(false)),
            "One.\nTwo.\n\n  name  rate\n  a        1\n\nThree.\n");
  EXPECT_THAT(html_of(document), HasSubstr("Detail."));
  EXPECT_THAT(html_of(document), Not(HasSubstr("unseen")));
}

TEST(Text, LetsNoNameStartALine) {
  const std::string name = "a\nb\x1b";
  EXPECT_EQ(
      text_of(group({Headline{name}, List{"", {name}}, Table{{"x"}, "l", {{name}}}}), Style(false)),
      "a b?\n  a b?\n  x\n  a b?\n");
}

TEST(LineChart, EndsAShareAt100) {
  const auto drawn = [](bool is_percent) {
    const LineChart chart{.y_is_percent = is_percent, .series = {{.samples = {{{1}, {99}}}}}};
    return svg_of({.draw = chart});
  };
  EXPECT_THAT(drawn(false), HasSubstr(">125<"));
  EXPECT_THAT(drawn(true), Not(HasSubstr(">125<")));
  EXPECT_THAT(drawn(true), HasSubstr(">100<"));
}

TEST(Markdown, KeepsCodeInsideItsFence) {
  EXPECT_EQ(markdown_of({"T", {Code{"", "a_b\n```\n<i>"}}}), "# T\n\n````\na_b\n```\n<i>\n````\n");
}

TEST(Markdown, GivesAGroupNoLevel) {
  EXPECT_EQ(markdown_of({"T", {group({Section{"S", {Paragraph{"p"}}}})}}), "# T\n\n## S\n\np\n");
}

}  // namespace
}  // namespace funnel::reporting
