#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "experiment/advice/gpu_names.hpp"
#include "experiment/advice/machine_ranking.hpp"
#include "experiment/advice/price_list.hpp"
#include "support/timings.hpp"
#include "views/advice/sections.hpp"

namespace funnel::advise {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string kHeadings = "name,vCPUs,memory,GPU,count,price\n";

TEST(PriceList, TakesEachOfSkyPilotsMachinesWhereItIsCheapest) {
  const std::vector<Offer> offers = parse_price_list(
      "InstanceType,AcceleratorName,AcceleratorCount,vCPUs,MemoryGiB,GpuInfo,Price,SpotPrice,"
      "Region,AvailabilityZone\n"
      "big,H100,8.0,192.0,2048.0,\"{'a': 1, 'b': 2}\",90.5,20,west,west-a\n"
      "big,H100,8.0,192.0,2048.0,,80.5,20,east,east-a\n"
      "big,H100,8.0,192.0,2048.0,,,10,north,north-a\n"
      "big,H100,8.0,192.0,2048.0,,0.0,10,south,south-a\n"
      "slice,L4,0.25,2.0,8.0,,0.2,,east,east-a\n"
      "plain,,,4.0,16.0,,0.1,,east,east-a\n"
      "a2-highgpu-1g,,,12.0,85.0,,1.0,,east,east-a\n"
      "a2-highgpu-2g,,,24.0,170.0,,2.0,,east,east-b\n"
      ",A100,1,,,A100,3.0,,east,east-a\n"
      ",A100,2,,,A100,6.0,,east,east-a\n",
      "vms.csv");
  ASSERT_EQ(offers.size(), 2);
  EXPECT_THAT(offers[0],
              testing::FieldsAre("a2-highgpu-1g", "east", "A100", 1, 12, 85 * 0x1p30, 4));
  EXPECT_THAT(offers[1], testing::FieldsAre("big", "east", "H100", 8, 192, 0x1p41, 80.5));
}

TEST(PriceList, ReadsWhatSpreadsheetsAndPeopleWrite) {
  for (const std::string& text :
       {join({kHeadings, kHeadings}, ",,GiB,,,$\né,96,1152,A100,8,32.5\n,4,16,T4,1,1\n"),
        kHeadings + "é,96,\"1,152 GiB\",A100,8x,$32.50/hr\n",
        std::string("é, 96, 1152, A100, 8, 32.5\n"),
        std::string("Prices\r\n\r\nPrice (USD/hour);GPU;GPU count;Name;vCPU;RAM (GB)\r\n"
                    "32,5;A100;8;\xe9;96;1.152\r\n;;;;;\r\n")}) {
    EXPECT_THAT(parse_price_list(text, "f"),
                ElementsAre(testing::FieldsAre("é", "", "A100", 8, 96, 1152 * 0x1p30, 32.5)))
        << text;
  }
}

TEST(PriceList, NamesTheLineAndTheCause) {
  for (const auto& [text, cause] :
       {std::pair<std::string, const char*>("name,vCPUs,GPU,count,price\n", "headed memory"),
        {kHeadings + "a,8,32,T4,1,cheap", "f:2: the price is \"cheap\""},
        {kHeadings + "a,-8,32,T4,1,1", "f:2: the number of vCPUs"},
        {kHeadings + "a,8,32,T4,1,\"1,250\"", "thousands or decimals"},
        {kHeadings + "a,8,32,T4,1,1,25", "f:2: the row has more cells"},
        {kHeadings + "\"a,8,32,T4,1,1", "f:2: a quote is never closed"},
        {kHeadings + "a,8,32,,,1", "has no machine"}}) {
    EXPECT_THAT([&content = text] { parse_price_list(content, "f"); },
                ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

TEST(GpuNames, ADriversNameFindsOnlyThatGpu) {
  std::vector<Offer> offers;
  for (const char* name : {"A10", "A10G", "A100", "A100-80GB", "H100", "H100-PCIe", "GH200", "L4",
                           "L40S", "RTX4090", "V100"}) {
    offers.push_back({.gpu = name});
  }
  for (const auto& [device, name] : {std::pair("NVIDIA H100 80GB HBM3", "H100"),
                                     {"NVIDIA A10", "A10"},
                                     {"NVIDIA A10G", "A10G"},
                                     {"NVIDIA A100-SXM4-40GB", "A100"},
                                     {"NVIDIA A100 80GB PCIe", "A100-80GB"},
                                     {"a100", "A100"},
                                     {"NVIDIA L4", "L4"},
                                     {"NVIDIA GeForce RTX 4090", "RTX4090"},
                                     {"Tesla V100-SXM2-16GB", "V100"}}) {
    EXPECT_THAT(gpu_names(offers_with(device, offers)), ElementsAre(name)) << device;
  }
  EXPECT_TRUE(offers_with("NVIDIA H200", offers).empty());
}

// 18 vCPUs feed it 900 items a second, and after the fixes 3 do.
Result sized_on(const std::string& device) {
  Result result;
  Analysis& analysis = result.points.emplace_back().analysis.emplace(
      analyse(test::measurement_of({{"decode", 5}, test::emulated_model(1000, 1)}, 200), {2, 2}));
  analysis.stages.back().record.facts[FUNNEL_FACT_DEVICE] = device;
  Sizing& sizing = result.advice.emplace().sizing;
  sizing.emulated = device.empty();
  sizing.now = {
      .gpu_items_per_second = 1000, .cores = 10, .vcpus = {9, 18}, .working_bytes = {8e9, 9e9}};
  sizing.after_fixes = sizing.now;
  sizing.after_fixes->vcpus = {2, 3};
  return result;
}

MachineChoice four_h100s() {
  return {parse_price_list(kHeadings +
                               "few,4,32,H100,1,1.8\nmany,32,64,H100,1,3.6\ntight,32,4,H100,1,1\n"
                               "eight,128,999,H100,8,28.8\nother,32,64,A100,1,0.1\n",
                           "f")};
}

TEST(MachineRanking, ARateIsTheLesserOfTheGpusAndTheVcpus) {
  Result result = sized_on("NVIDIA H100 80GB HBM3");
  const MachineRanking ranking = rank_machines(result, four_h100s());
  ASSERT_EQ(ranking.ranked.size(), 4);
  const auto is = [](double rate, double cost, const char* limit, bool extrapolated, bool fits) {
    return testing::FieldsAre(testing::DoubleNear(rate, 1e-6), testing::DoubleNear(cost, 1e-6),
                              limit, extrapolated, fits);
  };
  EXPECT_THAT(ranking.ranked[0].now, is(1000, 1, "gpu", true, true));
  EXPECT_THAT(ranking.ranked[1].now, is(6400, 1.25, "vcpus", true, true));
  EXPECT_THAT(ranking.ranked[2].now, is(200, 2.5, "vcpus", false, true));
  EXPECT_THAT(*ranking.ranked[2].after_fixes, is(1000, 0.5, "gpu", true, true));
  EXPECT_THAT(ranking.ranked[3].now, is(1000, 1 / 3.6, "gpu", true, false));

  result.advice->sizing.machines = ranking;
  const std::string text = reporting::markdown_of(reporting::ranking_section(result));
  EXPECT_THAT(
      replaced(text, "\\", ""),
      testing::AllOf(HasSubstr("many costs least: $1.00 for a million images"),
                     HasSubstr("| few (1 H100) | 4 | $1.80 | 200 | vCPUs | $2.50 | ~$0.500 |"),
                     HasSubstr("| !~$0.278 |")));
}

TEST(MachineRanking, WhereNoCoresHelpEachGpuGetsTheMeasuredRate) {
  Result result = sized_on("H100");
  result.advice->sizing.now->cores.reset();
  const RankedMachine first = rank_machines(result, four_h100s()).ranked.at(0);
  EXPECT_EQ(first.offer.name, "few");
  EXPECT_NEAR(first.now.items_per_second, 200, 1e-6);
}

TEST(MachineRanking, KeepsTenWithTheBestAfterTheFixes) {
  MachineChoice choice{{{"lean", "", "H100", 1, 4, 1e11, 2}}};
  choice.offers.insert(choice.offers.end(), 12, {"fat", "", "H100", 1, 32, 1e11, 4});
  const MachineRanking ranking = rank_machines(sized_on(""), choice);
  EXPECT_EQ(ranking.offered, 13);
  ASSERT_EQ(ranking.ranked.size(), 10);
  EXPECT_EQ(ranking.ranked.back().offer.name, "lean");
}

TEST(MachineRanking, NamesTheChoicesWhereTheGpuIsUnknownOrMissing) {
  MachineChoice choice = four_h100s();
  for (const char* device : {"", "NVIDIA A10"}) {
    const MachineRanking ranking = rank_machines(sized_on(device), choice);
    EXPECT_TRUE(ranking.ranked.empty());
    EXPECT_THAT(ranking.remark, HasSubstr("has A100 and H100"));
  }
  choice.gpu = "a100";
  EXPECT_EQ(rank_machines(sized_on(""), choice).ranked.at(0).offer.name, "other");
  EXPECT_THAT(rank_machines(sized_on("NVIDIA A10"), choice).remark,
              HasSubstr("that of the NVIDIA"));
}

}  // namespace
}  // namespace funnel::advise
