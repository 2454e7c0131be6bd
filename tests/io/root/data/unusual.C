// Writes unusual.root, with what uproot cannot write. Run: root -l -b -q unusual.C
#include <ROOT/RNTupleWriter.hxx>

Int_t n, other;
Float_t x, items[4];
Double32_t packed[4];
TLorentzVector momentum;
std::vector<float> floats;

void fill(TTree &tree, int start, int stop) {
  for (int k = start; k < stop; k++) {
    n = k % 2, other = 1 - n, x = k, floats.assign(n, k);
    for (int j = 0; j < 4; j++) items[j] = packed[j] = k + j;
    tree.Fill();
    if (k == 1) tree.FlushBaskets();
  }
}

void unusual() {
  TFile file("unusual.root", "RECREATE", "", 109);
  for (bool is_plain : {true, false}) {
    TTree tree(is_plain ? "twice_plain" : "twice_modelled", "");
    tree.Branch("n", &n, "n/I");
    tree.Branch("a", items, "a[n]/F");
    tree.Branch("n", &other, "other/I");
    tree.Branch("b", items, "b[other]/F");
    if (!is_plain) tree.Branch("vector", &floats);
    fill(tree, 0, 4);
    tree.Write();
  }
  {
    TTree tree("odd", "");
    tree.Branch("n", &n, "n/I");
    tree.Branch("ranged", packed, "ranged/d[0,64,20]");
    tree.Branch("doubles", packed, "doubles[n]/d");
    tree.Branch("halves", items, "halves[n]/f");
    tree.Branch("ranged_list", packed, "ranged_list[n]/d[0,64,20]");
    tree.Branch("ranged_pair", items, "ranged_pair[2]/f[0,0,10]");
    tree.Branch("half_pairs", items, "half_pairs[n][2]/f");
    fill(tree, 0, 2);
    tree.Branch("late", &x, "late/F");
    fill(tree, 2, 4);
    tree.Write();
  }
  {
    // Written without a flush, so the last baskets are embedded in the tree's record.
    TTree tree("embedded", "");
    tree.Branch("n", &n, "n/I");
    tree.Branch("a", items, "a[n]/F");
    tree.Branch("object", &momentum, 32000, 0);
    fill(tree, 0, 4);
    file.WriteTObject(&tree);
  }
  {
    TTree tree("inflated", "");
    tree.Branch("n", &n, "n/I");
    fill(tree, 0, 4);
    tree.SetEntries(1000);
    tree.Write();
  }
  auto model = ROOT::RNTupleModel::Create();
  auto a = model->MakeField<std::vector<float>>("a");
  auto b = model->MakeField<float>("b");
  auto writer = ROOT::RNTupleWriter::Append(std::move(model), "ntuple", file);
  for (int k = 0; k < 4; k++) {
    a->assign(k % 2, k), *b = k;
    writer->Fill();
    if (k == 1) writer->CommitCluster();
  }
}
