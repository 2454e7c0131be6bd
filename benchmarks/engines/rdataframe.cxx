// The ADL queries as typed RDataFrame graphs, so that no run compiles anything.
#pragma cling optimize(3)

#include <Math/Vector4D.h>
#include <ROOT/RDataFrame.hxx>
#include <ROOT/RVec.hxx>

namespace adl {

using Floats = const ROOT::RVecF &;
using Frame = ROOT::RDataFrame;
using Model = const ROOT::RDF::TH1DModel &;
using Vector = ROOT::Math::PxPyPzEVector;

ROOT::RVec<Vector> vectors(Floats pt, Floats eta, Floats phi, Floats mass) {
  ROOT::RVec<Vector> result(pt.size());
  for (size_t i = 0; i < pt.size(); ++i)
    result[i] = ROOT::Math::PtEtaPhiMVector(pt[i], eta[i], phi[i], mass[i]);
  return result;
}

TH1D q1(Frame &events, Model bins) { return *events.Histo1D<float>(bins, "MET_pt"); }

TH1D q2(Frame &events, Model bins) { return *events.Histo1D<ROOT::RVecF>(bins, "Jet_pt"); }

TH1D q3(Frame &events, Model bins) {
  auto central = [](Floats pt, Floats eta) -> ROOT::RVecF { return pt[abs(eta) < 1]; };
  return *events.Define("x", central, {"Jet_pt", "Jet_eta"}).Histo1D<ROOT::RVecF>(bins, "x");
}

TH1D q4(Frame &events, Model bins) {
  auto two_jets = [](Floats pt) { return Sum(pt > 40) >= 2; };
  return *events.Filter(two_jets, {"Jet_pt"}).Histo1D<float>(bins, "MET_pt");
}

TH1D q5(Frame &events, Model bins) {
  auto has_pair = [](Floats pt, Floats eta, Floats phi, Floats mass, const ROOT::RVecI &charge) {
    auto muons = vectors(pt, eta, phi, mass);
    for (size_t i = 0; i < muons.size(); ++i)
      for (size_t j = i + 1; j < muons.size(); ++j) {
        if (charge[i] == charge[j]) continue;
        double pair = (muons[i] + muons[j]).M();
        if (pair > 60 && pair < 120) return true;
      }
    return false;
  };
  return *events.Filter([](int muons) { return muons >= 2; }, {"nMuon"})
              .Filter(has_pair, {"Muon_pt", "Muon_eta", "Muon_phi", "Muon_mass", "Muon_charge"})
              .Histo1D<float>(bins, "MET_pt");
}

TH1D q6(Frame &events, Model bins) {
  auto top_pt = [](Floats pt, Floats eta, Floats phi, Floats mass) {
    auto jets = vectors(pt, eta, phi, mass);
    double least = INFINITY;
    Vector best;
    for (size_t i = 0; i < jets.size(); ++i)
      for (size_t j = i + 1; j < jets.size(); ++j)
        for (size_t k = j + 1; k < jets.size(); ++k) {
          Vector top = jets[i] + jets[j] + jets[k];
          double distance = std::abs(top.M() - 172.5);
          if (distance < least) least = distance, best = top;
        }
    return best.Pt();
  };
  return *events.Filter([](int jets) { return jets >= 3; }, {"nJet"})
              .Define("x", top_pt, {"Jet_pt", "Jet_eta", "Jet_phi", "Jet_mass"})
              .Histo1D<double>(bins, "x");
}

bool is_near(float eta, float phi, Floats pts, Floats etas, Floats phis) {
  for (size_t i = 0; i < pts.size(); ++i)
    if (pts[i] > 10 && ROOT::VecOps::DeltaR(eta, etas[i], phi, phis[i]) < 0.4) return true;
  return false;
}

TH1D q7(Frame &events, Model bins) {
  auto clean_sum = [](Floats pt, Floats eta, Floats phi, Floats mu_pt, Floats mu_eta, Floats mu_phi,
                      Floats e_pt, Floats e_eta, Floats e_phi) {
    float sum = 0;
    for (size_t i = 0; i < pt.size(); ++i)
      if (pt[i] > 30 && !is_near(eta[i], phi[i], mu_pt, mu_eta, mu_phi) &&
          !is_near(eta[i], phi[i], e_pt, e_eta, e_phi))
        sum += pt[i];
    return sum;
  };
  return *events
              .Define("x", clean_sum,
                      {"Jet_pt", "Jet_eta", "Jet_phi", "Muon_pt", "Muon_eta", "Muon_phi",
                       "Electron_pt", "Electron_eta", "Electron_phi"})
              .Histo1D<float>(bins, "x");
}

}  // namespace adl
